"""A simulated PLC with a Modbus server, which has the registers that a config names."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

from pymodbus.simulator import DataType, SimData, SimDevice

from cutwatch.adapters import binary
from cutwatch.adapters.binary import ByteOrder
from cutwatch.adapters.modbus.registers import MAP, WORDS, as_registers, registers_for, value_in
from cutwatch.adapters.modbus.server import serving
from cutwatch.adapters.modbus.settings import ADDRESSES, ModbusClient, Polled, Register
from cutwatch.adapters.simulation import Moment, SimulatedMachine, as_number, require_local
from cutwatch.adapters.values import Value
from cutwatch.common.addresses import split
from cutwatch.common.settings import ConfigError

TABLES = {4: "input"}


class Memory:
    def __init__(self, order: ByteOrder) -> None:
        self.order = order
        self.tables = {"holding": [0] * ADDRESSES, "input": [0] * ADDRESSES}

    async def answer(
        self, function: int, _: int, start: int, count: int, registers: list[int], written: Any
    ) -> None:
        table = self.tables[TABLES.get(function, "holding")]
        if written:
            table[start : start + count] = written
        registers[start : start + count] = table[start : start + count]

    def set(self, where: Register, value: Value) -> None:
        if where.table not in self.tables:
            raise ConfigError("The simulated PLC has no coils and no discrete inputs.")
        table = self.tables[where.table]
        if where.bit is not None:
            word = int(value_in(table[where.at :][:1], Register(at=0), self.order))
            value = word & ~(1 << where.bit) | bool(value) << where.bit
        value = value if where.type == "text" else as_number(value)
        table[where.at : where.span.stop] = registers_for(value, where, self.order)

    async def show(self, wiring: Polled, machine: SimulatedMachine, moment: Moment) -> None:
        for tag, value in moment.values(wiring):
            self.set(tag, value)
        for blocks in wiring.blocks:
            counter = moment.counter(blocks, 2**15)
            span, data = blocks.span(counter % blocks.slots), moment.flat(blocks)
            registers = as_registers(binary.encode(data, blocks.type, self.order))
            self.tables[blocks.table][span.start : span.stop] = registers
            self.set(blocks.counter, counter)
        if wiring.written:
            words = self.tables["holding"][wiring.written.start : wiring.written.stop]
            numbers: Any = {
                n: value_in([w], MAP[n], self.order) for n, w in zip(WORDS, words, strict=False)
            }
            levels = machine.commands(numbers)
            for name, tag in wiring.commands.items():
                self.set(tag, levels.get(name, False))


async def run(settings: ModbusClient, machines: dict[str, SimulatedMachine]) -> None:
    require_local(split(settings.address)[0])
    units: dict[int, Memory] = defaultdict(partial(Memory, settings.byte_order))
    sizes: dict[int, int] = defaultdict(lambda: 1)
    for wiring in settings.machines.values():
        ends = [span.stop for _, span in wiring.read_spans()]
        sizes[wiring.unit] = max(sizes[wiring.unit], wiring.written.stop, *ends)
    devices = [
        SimDevice(unit, [SimData(0, size, 0, DataType.REGISTERS)], action=units[unit].answer)
        for unit, size in sizes.items()
    ]
    async with serving(devices, settings.address), asyncio.TaskGroup() as tasks:
        for name, machine in machines.items():
            show = partial(
                units[settings.machines[name].unit].show, settings.machines[name], machine
            )
            await show(machine.latest)
            tasks.create_task(machine.each(show))
