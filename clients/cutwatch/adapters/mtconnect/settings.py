from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cutwatch.adapters.settings import (
    Address,
    Blocks,
    Connection,
    ForScada,
    Inputs,
    Name,
    NamedTag,
    Wiring,
)
from cutwatch.common.addresses import HOST


class Items(Inputs[NamedTag]):
    series: dict[Name, Name] = {}
    """Channels that come as time series, each with its data item."""

    def block_sources(self) -> list[Blocks]:
        return [Blocks(channels={channel: item}) for channel, item in self.series.items()]


class ShdrClient(Connection):
    module = "shdr_client"
    protocol: Literal["shdr"]
    address: Address
    machines: dict[Name, Items]


class Agent(Connection):
    module = "agent"
    protocol: Literal["mtconnect"]
    url: str = Field(pattern=r"^https?://[^@?#\s]+$")
    """Of the agent, or of one of its devices."""
    machines: dict[Name, Items]


class Prefixed(Wiring):
    prefix: Annotated[str, Field(pattern=r"^[\w.:-]{0,128}$")] = "cutwatch_"
    """Before the name of each data item."""


class ShdrServer(ForScada):
    module = "shdr_server"
    protocol: Literal["shdr-server"]
    listen: Address = f"{HOST}:7879"
    machines: dict[Name, Prefixed]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({machine.prefix for machine in self.machines.values()}) < len(self.machines):
            raise ValueError("each machine needs a `prefix` of its own")
        return self
