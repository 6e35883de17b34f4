"""Reads and writes a PLC's nodes. It polls: a subscription can lose values, or stall unseen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from asyncua import Client, ua

from cutwatch.adapters import binary
from cutwatch.adapters.blocks import BlockInput, counter_of, side_by_side
from cutwatch.adapters.opcua import security
from cutwatch.adapters.opcua.nodes import Outputs, Session, value_of
from cutwatch.adapters.opcua.settings import NodeBlocks, OpcUaClient
from cutwatch.adapters.polling import poll_blocks
from cutwatch.adapters.port import Link, Port, apart
from cutwatch.adapters.troubles import LinkError, WiringError, words_for
from cutwatch.client.packing import Samples

ANSWER_S, GOODBYE_S = 4, 0.5
# A PLC has room for few sessions, so one that we have lost must not linger.
SESSION_MS = 30_000
TRUST_HINT = "check `server_certificate`, `policy` and the user, and that it trusts our certificate"


def links(settings: OpcUaClient, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, ports), list(ports.values()))]


async def _run(settings: OpcUaClient, ports: dict[str, Port]) -> None:
    async with _connected(settings) as session, asyncio.TaskGroup() as tasks:
        for machine, port in ports.items():
            port.link.clear()
            for source in port.sources:
                tasks.create_task(apart(source.trouble, partial(_read_blocks, session, source)))
            if nodes := settings.machines[machine].outputs:
                tasks.create_task(apart(port.output, partial(_write, session, port, nodes)))
        await _read_tags(session, list(ports.values()), settings.poll_ms / 1000)


@contextlib.asynccontextmanager
async def _connected(settings: OpcUaClient) -> AsyncIterator[Session]:
    client = Client(settings.url, timeout=ANSWER_S, watchdog_intervall=ANSWER_S)
    client.name = client.description = "Cutwatch"
    client.application_uri, client.session_timeout = "urn:cutwatch:adapter", SESSION_MS
    security.secure(client, settings)
    try:
        await _connect(client, settings)
        yield Session(client, await client.get_namespace_array())
    finally:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(client.disconnect(), GOODBYE_S)
        client.disconnect_socket()


async def _connect(client: Client, settings: OpcUaClient) -> None:
    try:
        await client.connect()
    except (ua.UaError, OSError) as error:
        if isinstance(error, TimeoutError) or getattr(error, "errno", None):
            raise LinkError(f"cannot reach {settings.url}: {words_for(error)}") from None
        hint = "it may need `security`" if settings.security == "none" else TRUST_HINT
        raise LinkError(f"{settings.url} gives no session: {words_for(error)}; {hint}") from None


async def _read_tags(session: Session, ports: list[Port], pause_s: float) -> None:
    """In one request, which also shows that the server is there."""
    tags, wanted = [], []
    for tag in (tag for port in ports for tag in port.tags):
        try:
            wanted.append(session.wanted(tag.settings.at))
            tags.append(tag)
        except WiringError as error:
            tag.fail(str(error))
    wanted.append(session.wanted(f"i={ua.ObjectIds.Server_ServerStatus_State}"))
    while True:
        *results, state = await session.read(wanted)
        if value_of("the server's state", state) != ua.ServerState.Running:
            raise LinkError("the server is not in its running state")
        for tag, result in zip(tags, results, strict=True):
            try:
                stamp = result.SourceTimestamp
                tag.take(value_of("it", result), stamp.timestamp() if stamp else None)
            except WiringError as error:
                tag.fail(str(error))
        await asyncio.sleep(pause_s)


async def _read_blocks(session: Session, source: BlockInput) -> None:
    settings: NodeBlocks = source.settings
    counter, nodes = session.wanted(settings.counter), settings.nodes
    length = settings.samples * len(source.channels) // len(nodes)

    def flat(value: Any) -> Any:
        is_packed = isinstance(value, bytes)
        return binary.decode(value, settings.type, settings.byte_order) if is_packed else value

    def rows_of(results: list[ua.DataValue], samples: int) -> Samples:
        arrays = [flat(value_of(*each)) for each in zip(nodes, results, strict=True)]
        rows = source.rows_of(arrays[0]) if settings.at else side_by_side(arrays)
        if len(rows) != samples:
            raise WiringError(f"{nodes[0]} has {len(rows)} samples of each channel, not {samples}")
        return rows

    async def read_counter() -> int:
        return counter_of(value_of(settings.counter, (await session.read([counter]))[0]))

    async def read_slot(slot: int) -> tuple[Samples, int]:
        span = range(slot * step, (slot + 1) * step) if settings.slots > 1 else None
        *results, after = await session.read([*(session.wanted(n, span) for n in nodes), counter])
        return rows_of(results, settings.samples), counter_of(value_of(settings.counter, after))

    rows_of(
        whole := await session.read([*map(session.wanted, nodes)]),
        settings.samples * settings.slots,
    )
    is_packed = isinstance(value_of(nodes[0], whole[0]), bytes)
    step = length * (binary.size_of(settings.type) if is_packed else 1)
    await poll_blocks(source, read_counter, read_slot)


async def _write(session: Session, port: Port, nodes: dict[str, str]) -> None:
    await (outputs := Outputs(session, nodes)).learn_types()
    async with contextlib.aclosing(port.changes()) as changes:
        async for _ in changes:
            await outputs.write(port.machine.numbers())
            port.output.clear()
