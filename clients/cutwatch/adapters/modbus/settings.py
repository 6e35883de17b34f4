from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cutwatch.adapters.binary import ByteOrder, NumberType, size_of
from cutwatch.adapters.settings import Address, Connection, Inputs, Name, PolledBlocks, Tag
from cutwatch.common.addresses import HOST

ADDRESSES = 2**16
MAP_REGISTERS = 60

Place = Annotated[int, Field(ge=0, lt=ADDRESSES)]
"""As on the wire, from 0: holding register 40001 is 0."""
Table = Literal["holding", "input", "coil", "discrete"]


class Register(Tag):
    at: Place
    table: Table = "holding"
    type: NumberType | Literal["text"] = "uint16"
    length: int = Field(default=16, ge=1, le=125)
    """Of a text, in registers."""
    bit: int | None = Field(default=None, ge=0, le=15)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type != "uint16" and (self.bit is not None or self.table in ("coil", "discrete")):
            raise ValueError("a bit, a coil or a discrete input has no type")
        return self

    @property
    def span(self) -> range:
        return range(
            self.at, self.at + (self.length if self.type == "text" else size_of(self.type) // 2)
        )

    def __str__(self) -> str:
        return f"{self.table} {self.at}"


class RegisterBlocks(PolledBlocks):
    channels: Annotated[list[Name], Field(min_length=1)]
    counter: Register
    at: Place
    table: Literal["holding", "input"] = "holding"
    type: NumberType = "float32"

    def span(self, slot: int) -> range:
        length = self.samples * len(self.channels) * size_of(self.type) // 2
        return range(self.at + slot * length, self.at + (slot + 1) * length)


class Served(Inputs[Register]):
    unit: int = Field(default=1, ge=0, le=255)
    outputs: Place | None = None
    """The first holding register of the map."""

    def read_spans(self) -> Iterator[tuple[Table, range]]:
        yield from ((tag.table, tag.span) for _, _, tag in self.tags())
        for blocks in self.block_sources():
            yield blocks.counter.table, blocks.counter.span
            yield blocks.table, range(blocks.at, blocks.span(blocks.slots - 1).stop)

    @property
    def written(self) -> range:
        return (
            range(0) if self.outputs is None else range(self.outputs, self.outputs + MAP_REGISTERS)
        )


class Polled(Served):
    blocks: list[RegisterBlocks] = []


class Modbus(Connection):
    byte_order: ByteOrder = "ABCD"

    @model_validator(mode="after")
    def _check_spans(self) -> Self:
        for name, machine in self.machines.items():
            if any(
                span.stop > ADDRESSES for _, span in [*machine.read_spans(), ("", machine.written)]
            ):
                raise ValueError(f"{name} reaches past the last address, {ADDRESSES - 1}")
            for other in (other for other in self.machines.values() if other.unit == machine.unit):
                spans = [span for table, span in other.read_spans() if table == "holding"]
                for span in spans + [other.written] * (other is not machine):
                    if max(span.start, machine.written.start) < min(
                        span.stop, machine.written.stop
                    ):
                        raise ValueError(
                            f"the {MAP_REGISTERS} outputs of {name} overlap what is at {span.start}"
                        )
        return self


class ModbusClient(Modbus):
    module = "client"
    protocol: Literal["modbus"]
    address: Address
    poll_ms: int = Field(default=100, ge=10, le=10_000)
    machines: dict[Name, Polled]


class ModbusServer(Modbus):
    module = "server"
    protocol: Literal["modbus-server"]
    listen: Address = f"{HOST}:5020"
    machines: dict[Name, Served]

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if any(table != "holding" for m in self.machines.values() for table, _ in m.read_spans()):
            raise ValueError("this server has only holding registers")
        return self
