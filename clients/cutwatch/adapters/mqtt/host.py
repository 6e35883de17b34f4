"""Reads the metrics of Sparkplug B nodes."""

import asyncio
from typing import Any

import aiomqtt

from cutwatch.adapters.blocks import BlockInput, counter_of, side_by_side
from cutwatch.adapters.mqtt import metrics
from cutwatch.adapters.mqtt.broker import connected, subscribe
from cutwatch.adapters.mqtt.metrics import BIRTH_NUMBER
from cutwatch.adapters.mqtt.settings import Source, Sparkplug
from cutwatch.adapters.port import Port
from cutwatch.adapters.settings import NamedTag
from cutwatch.adapters.troubles import WiringError
from cutwatch.v1.sparkplug_pb2 import SparkplugMetric, SparkplugPayload

ASK_AGAIN_S = 3
NODE_KINDS, DEVICE_KINDS = ("NBIRTH", "NDATA", "NDEATH"), ("DBIRTH", "DDATA", "DDEATH")


async def run(settings: Sparkplug, readers: list[tuple[Source, Port]]) -> None:
    nodes: dict[tuple[str, str], _Node] = {}
    for source, port in readers:
        node = nodes.setdefault((source.group, source.node), _Node(source))
        node.readers.append(_Reader(source.device, port))
    async with connected(settings) as client, asyncio.TaskGroup() as tasks:
        for node in nodes.values():
            # Every device's messages, since they share the node's sequence numbers.
            topics = [
                *map(node.source.topic, NODE_KINDS),
                *(node.source.topic(k, "+") for k in DEVICE_KINDS),
            ]
            await subscribe(client, topics)
            for reader in node.readers:
                reader.port.link.text = f"{node.source.topic('NBIRTH')} has not come"
            if settings.request_rebirth and node.readers[0].port.may_write:
                tasks.create_task(node.ask_for_births(client))
        async for message in client.messages:
            _, group, kind, name, *device = message.topic.value.split("/")
            if not message.retain:
                nodes[group, name].hear(kind, "".join(device) or None, message.payload)


class _Node:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.readers: list[_Reader] = []
        self._seq: int | None = None
        self._birth_number: object = None
        self._needs_birth = asyncio.Event()
        self._needs_birth.set()

    async def ask_for_births(self, client: aiomqtt.Client) -> None:
        while await self._needs_birth.wait():
            await client.publish(
                self.source.topic("NCMD"), metrics.payload_of({metrics.REBIRTH: True})
            )
            await asyncio.sleep(ASK_AGAIN_S)

    def hear(self, kind: str, device: str | None, data: bytes) -> None:
        try:
            payload = metrics.parsed(data)
        except WiringError as error:
            return self._lose(str(error))
        if kind in ("NBIRTH", "NDEATH"):
            number = {m.name: m.long_value or m.int_value for m in payload.metrics}.get(
                BIRTH_NUMBER
            )
            if kind == "NDEATH":
                # The will of an earlier connection may come after the next birth.
                return self._lose("the node has died") if number == self._birth_number else None
            for reader in self.readers:
                reader.die("its device has not been born", quietly=True)
            self._birth_number = number
            self._needs_birth.clear()
        elif self._seq is None:
            for reader in self.readers:
                if reader.device == device and not reader.port.may_write:
                    reader.overhear(payload)
            return None
        elif payload.seq != (self._seq + 1) % metrics.SEQUENCE_WRAP:
            return self._lose("a message was lost, so the node must be born again")
        self._seq = payload.seq
        for reader in self.readers:
            if reader.device == device:
                reader.hear(kind, payload)
        return None

    def _lose(self, text: str) -> None:
        self._seq = None
        self._needs_birth.set()
        for reader in self.readers:
            reader.die(text)


class _Reader:
    """One machine's metrics, on a node or on one of its devices."""

    def __init__(self, device: str | None, port: Port) -> None:
        self.device, self.port = device, port
        self._tags = [tag for tag in port.tags if isinstance(tag.settings, NamedTag)]
        self._types: dict[str, int] = {}
        self._names: dict[int, str] = {}

    def die(self, text: str, quietly: bool = False) -> None:
        self._types = {}
        if quietly:
            self.port.link.text = text
        else:
            self.port.lose(text)

    def hear(self, kind: str, payload: SparkplugPayload) -> None:
        if kind == "DDEATH":
            return self.die("the device has died")
        if is_birth := kind.endswith("BIRTH"):
            self._be_born(payload)
        arrays: dict[str, SparkplugMetric] = {}
        latest: dict[str, SparkplugMetric] = {}
        for metric in payload.metrics:
            name = metric.name or self._names.get(metric.alias, "")
            if name in self._types and not metric.is_historical:
                metric.datatype = self._types[name]
                latest[name] = metric
                self._take_values({name: metric}, payload, commands=False)
                if name in arrays:  # the message has several blocks
                    self._take_blocks(arrays)
                arrays[name] = metric
        self._take_values(latest, payload, commands=True)
        # A birth repeats the last block, which is of any age.
        return None if is_birth else self._take_blocks(arrays)

    def overhear(self, payload: SparkplugPayload) -> None:
        """A check asks for no birth, so it makes do with the metrics that name themselves."""
        self._types |= {m.name: m.datatype for m in payload.metrics if m.name and m.datatype}
        if self._types:
            self.port.link.clear()
            self.port.sees_only_changes = True
            self.hear("DATA", payload)
        else:
            self.port.link.text = "it sends aliases; have the node born again during the check"

    def _be_born(self, payload: SparkplugPayload) -> None:
        self._types = {metric.name: metric.datatype for metric in payload.metrics}
        self._names = {m.alias: m.name for m in payload.metrics if m.HasField("alias")}
        self.port.link.clear()
        self.port.sees_only_changes = False
        for tag in self._tags:
            if tag.settings.at not in self._types:
                tag.fail("the birth has no such metric")
        for source in self.port.sources:
            source.interrupt()
            if lacking := [name for name in _names_of(source) if name not in self._types]:
                source.trouble.set(f"the birth has no metric {lacking[0]}")

    def _take_values(
        self, found: dict[str, SparkplugMetric], payload: SparkplugPayload, commands: bool
    ) -> None:
        for tag in self._tags:
            if tag.is_bit_command == commands and (metric := found.get(tag.settings.at)):
                tag.take(metrics.value_of(metric), (metric.timestamp or payload.timestamp) / 1000)

    def _take_blocks(self, found: dict[str, SparkplugMetric]) -> None:
        for source in self.port.sources:
            if found.keys().isdisjoint(names := _names_of(source)):
                continue
            with source.guarded():
                if lacking := [name for name in names if name not in found]:
                    raise WiringError(f"{lacking[0]} is not in the same message as the others")
                values: list[Any] = [metrics.value_of(found[name]) for name in names]
                counter = counter_of(values.pop()) if source.settings.counter else None
                source.take(side_by_side(values), counter)
        found.clear()


def _names_of(source: BlockInput) -> list[str]:
    return [*source.settings.addresses, *filter(None, [source.settings.counter])]
