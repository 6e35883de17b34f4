from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from cutwatch.adapters.binary import ByteOrder, NumberType, WholeType
from cutwatch.adapters.settings import (
    Accepting,
    Address,
    Blocks,
    Connection,
    ForScada,
    Inputs,
    Name,
    NamedTag,
    Part,
    Section,
    Tag,
)

# With no wildcard: a config names exactly what is read and written.
Topic = Annotated[str, Field(pattern=r"^[^+#\x00]{1,1024}$")]
Level = Annotated[str, Field(pattern=r"^[^+#/\x00]{1,256}$")]


class Broker(Connection):
    address: Address
    tls: bool | None = None
    """By default, anywhere but on loopback."""
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    user: str | None = None
    password_file: Path | None = None


class TopicTag(Tag):
    at: Topic
    field: Name | None = None
    """In a JSON object, with dots between levels. Without it, the whole message is the value."""

    def __str__(self) -> str:
        return f"{self.at} {self.field or ''}".rstrip()


class TopicBlocks(Blocks):
    at: Topic
    format: Literal["json", "packed"] = "json"
    counter: Name = "counter"
    samples: Name = "samples"
    """These two are fields of a JSON message."""
    counter_type: WholeType = "uint32"
    type: NumberType = "float32"
    byte_order: ByteOrder = "DCBA"
    """These three are for a packed one: the counter, and then the samples."""


class Topics(Inputs[TopicTag]):
    blocks: list[TopicBlocks] = []
    outputs: Topic | None = None
    """The topic under which results are published."""


class Mqtt(Broker):
    module = "plain"
    protocol: Literal["mqtt"]
    machines: dict[Name, Topics]


class Node(Part):
    group: Level
    node: Level

    def topic(self, kind: str, device: str | None = None) -> str:
        return "/".join(filter(None, ["spBv1.0", self.group, kind, self.node, device]))


class Source(Node):
    device: Level | None = None


class EdgeNode(Node, Accepting):
    pass


class MetricBlocks(Blocks):
    """Each channel is a metric of an array type. They and the counter share a message."""

    counter: Name | None = None


class Metrics(Inputs[NamedTag]):
    source: Source | None = None
    blocks: list[MetricBlocks] = []
    outputs: EdgeNode | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.source and (self.blocks or any(super().tags())):
            raise ValueError("give the `source`: the group, node and device that have the metrics")
        return self

    def tags(self) -> Iterator[tuple[Section, str, Any]]:
        yield from super().tags()
        yield from self.outputs.tags() if self.outputs else ()


class Sparkplug(Broker, ForScada):
    module = "sparkplug"
    protocol: Literal["sparkplug"]
    request_rebirth: bool = True
    """Without it, a node that was born before we connected is not heard until its next birth."""
    machines: dict[Name, Metrics]

    @model_validator(mode="after")
    def _check(self) -> Self:
        ours = [m.outputs.topic("") for m in self.machines.values() if m.outputs]
        theirs = {m.source.topic("") for m in self.machines.values() if m.source}
        if len({*ours}) < len(ours) or theirs.intersection(ours):
            raise ValueError("the outputs of each machine need a node of their own")
        return self
