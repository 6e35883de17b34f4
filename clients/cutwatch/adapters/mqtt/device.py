"""Simulated machines that publish to a broker on this host, as a config expects them to."""

import asyncio
import json
from collections import defaultdict
from functools import partial
from typing import Any

from cutwatch.adapters import binary
from cutwatch.adapters.mqtt.broker import connected
from cutwatch.adapters.mqtt.edge import Edge, Values
from cutwatch.adapters.mqtt.settings import Metrics, Mqtt, Source, Sparkplug, TopicBlocks, Topics
from cutwatch.adapters.simulation import Moment, SimulatedMachine, require_local
from cutwatch.common.addresses import split


async def run(settings: Mqtt | Sparkplug, machines: dict[str, SimulatedMachine]) -> None:
    require_local(split(settings.address)[0])
    async with asyncio.TaskGroup() as tasks:
        if isinstance(settings, Mqtt):
            for name, machine in machines.items():
                tasks.create_task(_publish(settings, settings.machines[name], machine))
            return
        nodes = defaultdict(list)
        for name, wiring in settings.machines.items():
            if wiring.source:
                nodes[wiring.source.topic("")].append((wiring.source, wiring, machines[name]))
        for members in nodes.values():
            tasks.create_task(_be_node(settings, members))


async def _publish(settings: Mqtt, wiring: Topics, machine: SimulatedMachine) -> None:
    async def show(moment: Moment) -> None:
        messages: dict[str, Any] = defaultdict(dict)
        for tag, value in moment.values(wiring):
            messages[tag.at] = messages[tag.at] | {tag.field: value} if tag.field else value
        for blocks in wiring.blocks:
            block = _block(moment, blocks)
            messages[blocks.at] = block if isinstance(block, bytes) else messages[blocks.at] | block
        for topic, content in messages.items():
            await client.publish(
                topic, content if isinstance(content, bytes) else json.dumps(content)
            )

    async with connected(settings) as client:
        await machine.each(show)


def _block(moment: Moment, blocks: TopicBlocks) -> bytes | dict[str, Any]:
    if blocks.format == "packed":
        counter = binary.encode([moment.counter(blocks)], blocks.counter_type, blocks.byte_order)
        return counter + binary.encode(moment.flat(blocks), blocks.type, blocks.byte_order)
    rows, fields = moment.rows(blocks), {blocks.counter: moment.counter(blocks)}
    if isinstance(blocks.channels, dict):
        return fields | dict(zip(blocks.addresses, rows.T.tolist(), strict=True))
    return fields | {blocks.samples: (rows if blocks.layout == "rows" else rows.T).tolist()}


def _metrics(moment: Moment, wiring: Metrics) -> Values:
    values: Values = {tag.at: value for tag, value in moment.values(wiring)}
    values |= {tag.at: False for tag in wiring.commands.values()}
    for blocks in wiring.blocks:
        values |= dict(zip(blocks.addresses, moment.rows(blocks).T, strict=True))
        values |= {blocks.counter: moment.counter(blocks)} if blocks.counter else {}
    return values


async def _be_node(
    settings: Sparkplug, members: list[tuple[Source, Metrics, SimulatedMachine]]
) -> None:
    def births() -> dict[str | None, Values]:
        return {
            source.device: _metrics(machine.latest, wiring) for source, wiring, machine in members
        }

    async def show(source: Source, wiring: Metrics, moment: Moment) -> None:
        await edge.publish(_metrics(moment, wiring), source.device)

    async with (
        (edge := Edge(settings, members[0][0], births)).living(),
        asyncio.TaskGroup() as tasks,
    ):
        for source, wiring, machine in members:
            tasks.create_task(machine.each(partial(show, source, wiring)))
        async for _ in edge.commands():
            pass
