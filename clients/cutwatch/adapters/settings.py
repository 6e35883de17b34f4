"""What the settings of all protocols share."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from cutwatch.adapters.values import Value
from cutwatch.common import addresses
from cutwatch.common.settings import Settings, read_file

MAX_LABEL_CHARS = MAX_CHANNELS = 256

Name = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_CHARS)]
ContextField = Literal[
    "program",
    "operation",
    "tool",
    "part",
    "execution",
    "feed_override_percent",
    "spindle_override_percent",
    "cutting",
]
Command = Literal["acknowledge", "report_taken", "tool_replaced", "replaced_tool", "test_alarm"]
Section = Literal["channels", "context", "commands", "watchdog"]
Layout = Literal["rows", "channels"]


def _host_and_port(address: str) -> str:
    try:
        addresses.split(address)
    except ValueError:
        raise ValueError("it must be HOST:PORT") from None
    return address


Address = Annotated[str, AfterValidator(_host_and_port)]


class Part(Settings):
    # YAML reads a machine named 7, or a column named 2, as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Tag(Part):
    """Where one value is. Its address alone will do."""

    at: Any
    map: dict[Value, Value] = {}
    """What the device's values stand for. Others pass as they are."""

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"at": given}

    def __str__(self) -> str:
        return str(self.at)


class NamedTag(Tag):
    at: Name


class Blocks(Part):
    """Samples of channels that share a rate."""

    channels: Annotated[list[Name] | dict[Name, Name], Field(min_length=1, max_length=MAX_CHANNELS)]
    """In the order of one array's columns, or each with the address of its own."""
    layout: Layout = "rows"
    """In one flat array: instant by instant, or channel by channel."""
    counts: Literal["blocks", "samples"] = "blocks"
    counter_wraps_at: int | None = Field(default=None, ge=2)
    """Needed only where that is not the end of its type."""

    @property
    def addresses(self) -> list[str]:
        """By default, a channel is found under its own name."""
        return self.channels if isinstance(self.channels, list) else [*self.channels.values()]


class PolledBlocks(Blocks):
    samples: int = Field(ge=1, le=10**6)
    """Of each channel, in one block."""
    slots: int = Field(default=1, ge=1, le=256)
    """Block number n lies in slot n modulo this."""
    counts: Literal["blocks"] = "blocks"

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        if (self.counter_wraps_at or 256) % self.slots:
            raise ValueError("slots must be a power of two, or divide counter_wraps_at")
        return self


class Wiring(Part):
    """What one connection carries for one machine."""

    def tags(self) -> Iterator[tuple[Section, str, Any]]:
        yield from ()

    def block_sources(self) -> list[Any]:
        return list(getattr(self, "blocks", ()))


class Inputs[TagT: Tag](Wiring):
    channels: dict[Name, TagT] = {}
    """Slow channels, whose value holds until it changes."""
    context: dict[ContextField, TagT] = {}
    commands: dict[Command, TagT] = {}
    watchdog: TagT | None = None
    """A value that keeps changing while the device works."""

    def tags(self) -> Iterator[tuple[Section, str, Any]]:
        sections: tuple[Section, ...] = ("channels", "context", "commands")
        for section in sections:
            yield from ((section, name, tag) for name, tag in getattr(self, section).items())
        if self.watchdog:
            yield "watchdog", "watchdog", self.watchdog


class Accepting(Wiring):
    """For a server of ours, whose commands have fixed names."""

    accept: list[Command] = []
    """The commands that its clients may give."""

    def tags(self) -> Iterator[tuple[Section, str, Any]]:
        yield from (("commands", name, Tag(at=name)) for name in dict.fromkeys(self.accept))


class Connection(Part):
    module: ClassVar[str]
    """Beside its settings, the one that has `links`."""
    machines: dict[Name, Any]

    @property
    def has_device(self) -> bool:
        """Whether there is a device at its other end, which could be simulated."""
        return not hasattr(self, "listen") and any(
            wiring.block_sources() or any(wiring.tags()) or self.module == "client"
            for wiring in self.machines.values()
        )

    def load(self, module: str) -> Any:
        """Only now, so that a config loads only the libraries that it needs."""
        return importlib.import_module(f"..{module}", type(self).__module__)

    @property
    def secret(self) -> str | None:
        """The password, read anew for each attempt."""
        path: Path | None = getattr(self, "password_file", None)
        return read_file(path).decode("utf-8-sig", "replace").rstrip("\r\n") if path else None


class ForScada(Connection):
    show_unarmed: bool = False
    """Also give the verdicts of a display-only machine. Then no PLC may read them here."""
