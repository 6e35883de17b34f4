"""Polls a device's registers, and writes the register map to it."""

import asyncio
import contextlib
from collections.abc import Awaitable
from functools import partial
from typing import Any

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException

from cutwatch.adapters import binary
from cutwatch.adapters.blocks import BlockInput, counter_of
from cutwatch.adapters.modbus.registers import as_bytes, register_map, value_in
from cutwatch.adapters.modbus.settings import ModbusClient, Polled, Register, RegisterBlocks, Table
from cutwatch.adapters.polling import poll_blocks
from cutwatch.adapters.port import Link, Port, apart
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import LinkError, WiringError
from cutwatch.adapters.values import Value
from cutwatch.client.packing import Samples
from cutwatch.common.addresses import split

ANSWER_S = 2
MOST_IN_ONE_READ = 125
READS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}


def links(settings: ModbusClient, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, ports), list(ports.values()))]


async def _run(settings: ModbusClient, ports: dict[str, Port]) -> None:
    host, number = split(settings.address)
    # A retry would write what is by then an old result.
    client = AsyncModbusTcpClient(host, port=number, timeout=ANSWER_S, retries=0, reconnect_delay=0)
    with contextlib.closing(client):
        if not await client.connect():
            raise LinkError(f"cannot reach {settings.address}")
        turn = asyncio.Lock()
        async with asyncio.TaskGroup() as tasks:
            for machine, port in ports.items():
                unit = _Unit(client, turn, settings, settings.machines[machine])
                port.link.clear()
                for source in port.sources:
                    tasks.create_task(apart(source.trouble, partial(unit.read_blocks, source)))
                tasks.create_task(unit.read_tags(port.tags))
                if unit.wiring.written:
                    tasks.create_task(apart(port.output, partial(unit.write, port)))


class _Unit:
    def __init__(
        self,
        client: AsyncModbusTcpClient,
        turn: asyncio.Lock,
        settings: ModbusClient,
        wiring: Polled,
    ) -> None:
        self._client, self._turn, self._settings, self.wiring = client, turn, settings, wiring

    async def _ask(self, request: Awaitable[Any], what: str) -> Any:
        try:
            response = await request
        except ModbusException:
            raise LinkError(
                f"unit {self.wiring.unit} at {self._settings.address} does not answer"
            ) from None
        if response.isError():
            code = response.exception_code
            cause = next((known.name for known in ExcCodes if known == code), f"exception {code}")
            raise WiringError(f"{what} gives {cause}")
        return response

    async def _read(self, table: Table, span: range) -> list[int]:
        values: list[int] = []
        read = partial(getattr(self._client, READS[table]), device_id=self.wiring.unit)
        for start in span[::MOST_IN_ONE_READ]:
            count = min(MOST_IN_ONE_READ, span.stop - start)
            what = f"reading {table} {start} to {start + count - 1}"
            async with self._turn:
                response = await self._ask(read(start, count=count), what)
            answer = response.bits[:count] if table in ("coil", "discrete") else response.registers
            if len(answer) != count:
                raise WiringError(f"{what} gives {len(answer)} values")
            values += answer
        return values

    async def read_tags(self, tags: list[TagInput]) -> None:
        runs = _neighbours(tags)
        while runs:
            found: dict[TagInput, Value] = {}
            for table, span, members in runs:
                try:
                    values = await self._read(table, span)
                except WiringError as error:
                    for tag in members:
                        tag.fail(str(error))
                    continue
                for tag in members:
                    own = values[tag.settings.at - span.start : tag.settings.span.stop - span.start]
                    found[tag] = value_in(own, tag.settings, self._settings.byte_order)
            for tag in filter(found.__contains__, tags):
                tag.take(found[tag])
            await asyncio.sleep(self._settings.poll_ms / 1000)

    async def read_blocks(self, source: BlockInput) -> None:
        blocks: RegisterBlocks = source.settings
        counter, order = blocks.counter, self._settings.byte_order

        async def read_counter() -> int:
            return counter_of(
                value_in(await self._read(counter.table, counter.span), counter, order)
            )

        async def read_slot(slot: int) -> tuple[Samples, int]:
            data = as_bytes(await self._read(blocks.table, blocks.span(slot)))
            return source.rows_of(binary.decode(data, blocks.type, order)), await read_counter()

        await poll_blocks(source, read_counter, read_slot)

    async def write(self, port: Port) -> None:
        span, unit = self.wiring.written, self.wiring.unit
        await self._read("holding", span)
        async with contextlib.aclosing(port.changes()) as changes:
            async for _ in changes:
                async with self._turn:  # first, so that the numbers do not age in a queue
                    registers = register_map(port.machine.numbers(), self._settings.byte_order)
                    request = self._client.write_registers(span.start, registers, device_id=unit)
                    await self._ask(request, f"writing holding {span.start} to {span[-1]}")
                port.output.clear()


def _neighbours(tags: list[TagInput]) -> list[tuple[Table, range, list[TagInput]]]:
    """Those that touch are read together. What lies between others may not exist."""
    runs: list[tuple[Table, range, list[TagInput]]] = []
    for tag in sorted(tags, key=lambda tag: (tag.settings.table, tag.settings.at)):
        where: Register = tag.settings
        if runs:
            table, span, members = runs[-1]
            joined = range(span.start, max(span.stop, where.span.stop))
            if table == where.table and where.at <= span.stop and len(joined) <= MOST_IN_ONE_READ:
                runs[-1] = (table, joined, [*members, tag])
                continue
        runs.append((where.table, where.span, [tag]))
    # Commands first, so that the values which they are about are at least as new.
    return sorted(runs, key=lambda run: not any(tag.is_bit_command for tag in run[2]))
