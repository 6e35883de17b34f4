from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cutwatch.adapters.binary import ByteOrder, NumberType
from cutwatch.adapters.settings import Blocks, Connection, Inputs, Name, NamedTag, Wiring

STANDARD = Path("-")


class ColumnBlocks(Blocks):
    """One sample in each row."""

    counts: Literal["samples"] = "samples"
    layout: Literal["rows"] = "rows"
    counter: Name | None = None
    time: Name | Literal[False] | None = None
    """The column whose jumps show lost rows. By default it is found by its name or its form."""


class Columns(Inputs[NamedTag]):
    blocks: list[ColumnBlocks] = Field(default=[], max_length=1)


class FileSource(Connection):
    module = "source"
    protocol: Literal["file"]
    path: Path
    """`-` is standard input. Where the name has `*`, the newest file that matches."""
    format: Literal["text", "packed"] = "text"
    encoding: Literal["utf-8", "cp1252"] = "utf-8"
    type: NumberType = "float32"
    byte_order: ByteOrder = "DCBA"
    """These two are for a packed file: rows of numbers, and no header."""
    machines: dict[Name, Columns] = Field(max_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for machine in self.machines.values():
            if self.format == "packed" and (not machine.blocks or any(machine.tags())):
                raise ValueError("a packed file has `blocks`, and nothing else")
        return self


class JsonLines(Connection):
    module = "lines"
    protocol: Literal["jsonl"]
    path: Path = STANDARD
    decisions: Literal["changes", "all"] = "changes"
    machines: dict[Name, Wiring]
