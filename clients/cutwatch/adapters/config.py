"""An adapter's configuration file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from cutwatch.adapters.files.settings import FileSource, JsonLines
from cutwatch.adapters.modbus.settings import ModbusClient, ModbusServer
from cutwatch.adapters.mqtt.settings import Mqtt, Sparkplug
from cutwatch.adapters.mtconnect.settings import Agent, ShdrClient, ShdrServer
from cutwatch.adapters.opcua.settings import OpcUaClient, OpcUaServer
from cutwatch.adapters.settings import Address, Name, Part, Wiring
from cutwatch.client.asynchronous import DEFAULT_ADDRESS
from cutwatch.common.settings import read_yaml

AnyConnection = Annotated[
    OpcUaClient
    | OpcUaServer
    | ModbusClient
    | ModbusServer
    | Mqtt
    | Sparkplug
    | ShdrClient
    | Agent
    | ShdrServer
    | FileSource
    | JsonLines,
    Field(discriminator="protocol"),
]


class AdapterFile(Part):
    gateway: Address = DEFAULT_ADDRESS
    tls: Path | None = None
    """A folder of credentials, from `cutwatch issue`."""
    connections: dict[Name, AnyConnection] = Field(min_length=1)
    stale_after_s: float = Field(default=2, ge=0.2, le=600)
    """A source that is silent for longer has failed, and an older result is not current."""
    context_delay_s: float = Field(default=0, ge=0, le=10)
    """Holds samples back, for context that comes later than the samples that it is about."""
    buffer_mb: float = Field(default=32, ge=0.01, le=4096)
    """For each machine: the samples that wait while the gateway is away."""

    def wirings(self) -> Iterator[tuple[str, str, Wiring]]:
        for name, connection in self.connections.items():
            yield from ((name, machine, wiring) for machine, wiring in connection.machines.items())

    @model_validator(mode="after")
    def _check(self) -> Self:
        inputs: Counter[tuple[str, str, str]] = Counter()
        for name, connection in self.connections.items():
            if not connection.machines:
                raise ValueError(f"connection {name} needs at least one machine")
        for _, machine, wiring in self.wirings():
            names = [("channels", c) for blocks in wiring.block_sources() for c in blocks.channels]
            names += [tag[:2] for tag in wiring.tags() if tag[0] in ("channels", "context")]
            inputs.update((machine, section, name.casefold()) for section, name in names)
        for (machine, section, name), count in inputs.items():
            if count > 1:
                raise ValueError(f"{machine} has two sources of {name}")
            if not any(key[:2] == (machine, "channels") for key in inputs):
                raise ValueError(f"{machine} has {section}, but no `blocks` or `channels` to join")
        return self


def read_config(path: Path) -> AdapterFile:
    config: AdapterFile = _beside(path.parent, read_yaml(AdapterFile, path))
    return config


def _beside(folder: Path, part: Any) -> Any:
    """The same, with each path taken from the file's own folder. `-` is a standard stream."""
    match part:
        case Path() if part != Path("-"):
            return folder / part
        case BaseModel():
            return part.model_copy(update={name: _beside(folder, value) for name, value in part})
        case dict():
            return {key: _beside(folder, value) for key, value in part.items()}
        case list():
            return [_beside(folder, value) for value in part]
    return part
