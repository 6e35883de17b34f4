"""Serves the register map. A client can write only the registers that the config names."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from cutwatch.adapters.listening import listening, try_port
from cutwatch.adapters.modbus.registers import register_map, value_in
from cutwatch.adapters.modbus.settings import ModbusServer, Served
from cutwatch.adapters.port import Link, Port
from cutwatch.common.addresses import split

REGISTER_FUNCTIONS = (3, 4, 6, 16, 23)


def links(settings: ModbusServer, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, ports), list(ports.values()))]


@contextlib.asynccontextmanager
async def serving(devices: list[SimDevice], address: str) -> AsyncIterator[None]:
    server = ModbusTcpServer(devices, address=split(address))
    with listening(address):
        await server.serve_forever(background=True)
    try:
        yield
    finally:
        await server.shutdown()


async def _run(settings: ModbusServer, ports: dict[str, Port]) -> None:
    if try_port(settings.listen, ports):
        return
    units: dict[int, list[tuple[Served, Port]]] = {}
    for name, wiring in settings.machines.items():
        units.setdefault(wiring.unit, []).append((wiring, ports[name]))
    devices = [_device(settings, unit, machines) for unit, machines in units.items()]
    async with serving(devices, settings.listen), asyncio.TaskGroup() as tasks:
        for port in ports.values():
            port.link.clear()
            tasks.create_task(port.expire_channels())
        await asyncio.Future()


def _device(settings: ModbusServer, unit: int, machines: list[tuple[Served, Port]]) -> SimDevice:
    tags = [tag for _, port in machines for tag in port.tags]
    writable = {place for tag in tags for place in tag.settings.span}
    size = 1 + max(*writable, 0, *(wiring.written.stop - 1 for wiring, _ in machines))

    async def answer(
        function: int, _: int, start: int, count: int, registers: list[int], written: Any
    ) -> ExcCodes | None:
        """The map is filled in as it is read, so it is never old."""
        asked = range(start, start + count)
        if function not in REGISTER_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if not written:
            for wiring, port in machines:
                if max(start, (span := wiring.written).start) < min(asked.stop, span.stop):
                    numbers = port.machine.numbers()
                    registers[span.start : span.stop] = register_map(numbers, settings.byte_order)
            return None
        if not writable.issuperset(asked):
            return ExcCodes.ILLEGAL_ADDRESS
        registers[start : asked.stop] = written
        for tag in tags:
            # At its last register, since a client may write a long value piece by piece.
            if (span := tag.settings.span)[-1] in asked or (
                tag.settings.type == "text" and span[0] in asked
            ):
                tag.take(
                    value_in(registers[span.start : span.stop], tag.settings, settings.byte_order)
                )
        return None

    return SimDevice(
        unit, [SimData(0, count=size, values=0, datatype=DataType.REGISTERS)], action=answer
    )
