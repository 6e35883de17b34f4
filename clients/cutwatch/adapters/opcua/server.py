"""A server for SCADA to browse: Objects, Cutwatch, each machine, and its numbers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from asyncua import Server, ua
from asyncua.common.callback import CallbackType

from cutwatch.adapters.listening import listening, try_port
from cutwatch.adapters.numbers import FLAG, LONG, OUTPUTS, TEXT, WRITTEN_LAST, Numbers
from cutwatch.adapters.opcua import security
from cutwatch.adapters.opcua.nodes import TYPES, variant
from cutwatch.adapters.opcua.settings import OpcUaServer
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.tags import TagInput

NAMESPACE, INDEX = "urn:cutwatch", 2
KINDS = {FLAG: TYPES.Boolean, LONG: TYPES.Int32, TEXT: TYPES.String}


def links(settings: OpcUaServer, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, ports), list(ports.values()))]


def kind_of(output: str) -> ua.VariantType:
    return KINDS.get(OUTPUTS[output], TYPES.Int16)


async def new_server(
    address: str, level: Any, identity: security.Identity | None, doorman: security.Doorman
) -> Any:
    server = Server(user_manager=doorman)
    await server.init()
    server.set_endpoint(f"opc.tcp://{address}")
    server.set_server_name("Cutwatch")
    server.set_security_policy(security.server_policies(level))
    # The certificate of the channel is the client's proof.
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    await server.set_application_uri(identity.uri if identity else "urn:cutwatch:adapter")
    if identity:
        server.iserver.certificate, server.iserver.private_key = identity.certificate, identity.key
    return server


@contextlib.asynccontextmanager
async def serving(server: Any, address: str) -> AsyncIterator[None]:
    with listening(address):
        await server.start()
    try:
        yield
    finally:
        await server.stop()


async def _run(settings: OpcUaServer, ports: dict[str, Port]) -> None:
    is_secure = settings.security != "none"
    identity = security.Identity(settings.identity) if is_secure and settings.identity else None
    doorman = security.Doorman(settings.client_certificates if is_secure else [])
    if try_port(settings.listen, ports):
        return
    server = await new_server(settings.listen, settings.security, identity, doorman)
    await server.register_namespace(NAMESPACE)
    root = await server.nodes.objects.add_folder_with_id(
        ua.NodeId(1, INDEX), ua.QualifiedName("Cutwatch", INDEX)
    )
    commands: dict[ua.NodeId, TagInput] = {}
    for port in ports.values():
        commands |= await _add_machine(root, port, port.machine.numbers(settings.show_unarmed))

    def obey(event: Any, _: object) -> None:
        writes = zip(event.request_params.NodesToWrite, event.response_params, strict=True)
        written = {write.NodeId: write.Value.Value for write, result in writes if result.is_good()}
        for node, tag in commands.items():
            if written.get(node):
                tag.take(written[node].Value)

    server.subscribe_server_callback(CallbackType.PostWrite, obey)
    async with serving(server, settings.listen), asyncio.TaskGroup() as tasks:
        for port in ports.values():
            port.link.clear()
            tasks.create_task(_show(server, port, settings.show_unarmed))


def _id(port: Port, name: str) -> ua.NodeId:
    return ua.NodeId(ua.String(f"{port.machine.name}.{name}"), INDEX)


async def _add_machine(root: Any, port: Port, numbers: Numbers) -> dict[ua.NodeId, TagInput]:
    machine = port.machine.name
    folder = await root.add_object_with_id(
        ua.NodeId(ua.String(machine), INDEX), ua.QualifiedName(machine, INDEX)
    )

    async def add(name: str, value: ua.Variant) -> Any:
        return await folder.add_variable_with_id(
            _id(port, name), ua.QualifiedName(name, INDEX), value
        )

    for name in OUTPUTS:
        await add(name, variant(numbers[name], kind_of(name)))
    for tag in port.tags:
        tag.take(at_rest := "" if tag.name == "replaced_tool" else False)
        await (await add(tag.name, ua.Variant.from_python(at_rest))).set_writable()
    return {_id(port, tag.name): tag for tag in port.tags}


async def _show(server: Any, port: Port, show_unarmed: bool) -> None:
    shown: Numbers = {}
    ids = {name: _id(port, name) for name in sorted(OUTPUTS, key=WRITTEN_LAST.__contains__)}
    async with contextlib.aclosing(port.changes()) as changes:
        async for _ in changes:
            numbers, now = port.machine.numbers(show_unarmed), datetime.now(UTC)
            for name, node in ids.items():
                if numbers[name] != shown.get(name):
                    value: Any = partial(ua.DataValue, SourceTimestamp=now, ServerTimestamp=now)
                    await server.write_attribute_value(
                        node, value(variant(numbers[name], kind_of(name)))
                    )
            shown = numbers
