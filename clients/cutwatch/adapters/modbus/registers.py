"""Values as registers, and the register map."""

from collections.abc import Sequence

import numpy as np

from cutwatch.adapters import binary
from cutwatch.adapters.binary import ByteOrder
from cutwatch.adapters.modbus.settings import Register
from cutwatch.adapters.numbers import LONG, OUTPUTS, TEXT, Numbers
from cutwatch.adapters.values import Value

PART_REGISTERS = 32
WORDS = [name for name, highest in OUTPUTS.items() if highest not in (LONG, TEXT)]
MAP = {name: Register(at=place) for place, name in enumerate(WORDS)} | {
    "report_part_number": Register(at=len(WORDS), type="int32"),
    "report_part": Register(at=len(WORDS) + 2, type="text", length=PART_REGISTERS),
}


def as_bytes(registers: Sequence[int]) -> bytes:
    return np.array(registers, ">u2").tobytes()


def as_registers(data: bytes) -> list[int]:
    registers: list[int] = np.frombuffer(data, ">u2").tolist()
    return registers


def value_in(registers: Sequence[int], where: Register, order: ByteOrder) -> Value:
    if where.table in ("coil", "discrete"):
        return bool(registers[0])
    if where.type == "text":
        return binary.reordered(as_bytes(registers), 2, order).decode(errors="replace")
    number: int | float = binary.decode(as_bytes(registers), where.type, order).item()
    return number if where.bit is None else bool(int(number) >> where.bit & 1)


def registers_for(value: Value, where: Register, order: ByteOrder) -> list[int]:
    """A text that does not fit is left empty, since its start could be another part's name."""
    if where.type != "text":
        return as_registers(binary.encode([value], where.type, order))
    data, size = str(value).encode(), 2 * where.length
    return as_registers(binary.reordered((data * (len(data) <= size)).ljust(size, b"\0"), 2, order))


def register_map(numbers: Numbers, order: ByteOrder) -> list[int]:
    registers = as_registers(binary.encode([numbers[name] for name in WORDS], "uint16", order))
    for name in list(MAP)[len(WORDS) :]:
        registers += registers_for(numbers[name], MAP[name], order)
    return registers
