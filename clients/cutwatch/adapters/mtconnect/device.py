"""A simulated MTConnect adapter or agent, with the data items that a config names."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

from cutwatch.adapters.mtconnect.device_agent import Buffer, Observation
from cutwatch.adapters.mtconnect.settings import Agent, Items, ShdrClient
from cutwatch.adapters.mtconnect.shdr_server import Broadcast
from cutwatch.adapters.simulation import Moment, SimulatedMachine, require_local
from cutwatch.common.addresses import split


async def run(settings: ShdrClient | Agent, machines: dict[str, SimulatedMachine]) -> None:
    buffer, began = Buffer(), datetime.now(UTC)
    values = buffer.latest.values
    broadcast = Broadcast(lambda: "".join(each.line for _, each in values() if not each.rate_hz))

    async def show(wiring: Items, moment: Moment) -> None:
        found = _observations(wiring, moment, began, buffer.latest.get)
        for observation in found:
            buffer.add(observation)
        if isinstance(settings, ShdrClient):
            broadcast.send("".join(observation.line for observation in found))

    async with asyncio.TaskGroup() as tasks:
        for name, machine in machines.items():
            await show(settings.machines[name], machine.latest)
            tasks.create_task(machine.each(partial(show, settings.machines[name])))
        if isinstance(settings, Agent):
            require_local((url := urlsplit(settings.url)).hostname)
            await buffer.serve(url.hostname, url.port)
        else:
            require_local(split(settings.address)[0])
            async with broadcast.serving(settings.address):
                await asyncio.Future()


def _observations(
    wiring: Items,
    moment: Moment,
    began: datetime,
    latest: Callable[[str], tuple[int, Observation] | None],
) -> list[Observation]:
    found = []
    for tag, value in moment.values(wiring):
        text, earlier = "ACTIVE" if value == "running" else str(value), latest(tag.at)
        if not earlier or earlier[1].text != text:
            found.append(Observation(tag.at, datetime.now(UTC), text))
    for channel, item in wiring.series.items():
        samples = moment.column(channel)
        end = began + timedelta(seconds=moment.number * len(samples) / moment.rate_hz)
        found.append(
            Observation(item, end, " ".join(f"{x:.9g}" for x in samples.tolist()), moment.rate_hz)
        )
    return found
