"""A simulated PLC with an OPC UA server, which has the nodes that a config names."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from asyncua import ua

from cutwatch.adapters.numbers import OUTPUTS, TEXT
from cutwatch.adapters.opcua.nodes import TYPES, node_id, variant
from cutwatch.adapters.opcua.security import Doorman, Identity
from cutwatch.adapters.opcua.server import kind_of, new_server, serving
from cutwatch.adapters.opcua.settings import NodeBlocks, Nodes, OpcUaClient
from cutwatch.adapters.simulation import Moment, SimulatedMachine, require_local
from cutwatch.common.settings import ConfigError


async def run(settings: OpcUaClient, machines: dict[str, SimulatedMachine]) -> None:
    url = urlsplit(settings.url)
    require_local(url.hostname)
    if settings.user:
        raise ConfigError("The simulated PLC has no users; leave `user` out.")
    # Its key lies beside its certificate, as `cutwatch opcua-identity` writes them.
    certificate = settings.server_certificate if settings.security != "none" else None
    identity = Identity(certificate.parent) if certificate else None
    server = await new_server(url.netloc, settings.security, identity, Doorman([]))
    plcs = [_Plc(server, settings.machines[name], machine) for name, machine in machines.items()]
    for plc in plcs:
        await plc.prepare()
    async with serving(server, url.netloc), asyncio.TaskGroup() as tasks:
        for plc in plcs:
            tasks.create_task(plc.machine.each(plc.show))


class _Plc:
    def __init__(self, server: Any, nodes: Nodes, machine: SimulatedMachine) -> None:
        self._server, self._nodes, self.machine = server, nodes, machine
        self._ids: dict[str, ua.NodeId] = {}
        self._rings: dict[str, list[float]] = {}

    async def prepare(self) -> None:
        for name, node in self._nodes.outputs.items():
            await self._set(node, variant("" if OUTPUTS[name] == TEXT else 0, kind_of(name)))
            await self._server.get_node(self._ids[node]).set_writable()
        await self.show(self.machine.latest)

    async def _set(self, node: str, value: ua.Variant) -> None:
        server = self._server
        if node in self._ids:
            await server.write_attribute_value(self._ids[node], ua.DataValue(value))
            return
        if node.startswith("nsu="):
            await server.register_namespace(node.removeprefix("nsu=").partition(";")[0])
        self._ids[node] = made = node_id(node, await server.get_namespace_array())
        await server.nodes.objects.add_variable_with_id(
            made, ua.QualifiedName(str(made.Identifier)), value
        )

    async def show(self, moment: Moment) -> None:
        for tag, value in moment.values(self._nodes):
            await self._set(tag.at, ua.Variant.from_python(value))
        for blocks in self._nodes.blocks:
            await self._show_block(moment, blocks)
        read = self._server.read_attribute_value
        numbers = {
            name: read(self._ids[node]).Value.Value for name, node in self._nodes.outputs.items()
        }
        commands = self.machine.commands(numbers) if numbers else {}
        for name, tag in self._nodes.commands.items():
            await self._set(tag.at, ua.Variant.from_python(commands.get(name, False)))

    async def _show_block(self, moment: Moment, blocks: NodeBlocks) -> None:
        counter = moment.counter(blocks, 2**16)
        arrays = [moment.flat(blocks)] if blocks.at else moment.rows(blocks).T
        for node, array in zip(blocks.nodes, arrays, strict=True):
            ring = self._rings.setdefault(node, [0.0] * len(array) * blocks.slots)
            start = counter % blocks.slots * len(array)
            ring[start : start + len(array)] = array.tolist()
            await self._set(node, ua.Variant(ring, TYPES.Float))
        await self._set(blocks.counter, ua.Variant(counter, TYPES.UInt32))
