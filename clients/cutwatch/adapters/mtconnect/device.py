"""A simulated MTConnect adapter or agent, with the data items that a config names."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from cutwatch.adapters.listening import listening
from cutwatch.adapters.mtconnect.settings import Agent, Items, ShdrClient
from cutwatch.adapters.mtconnect.shdr_server import Broadcast, line_of
from cutwatch.adapters.simulation import Moment, SimulatedMachine, require_local
from cutwatch.common.addresses import split

BUFFER_SIZE = 2**14
OUT_OF_RANGE = "<MTConnectError><Errors><Error>Out of range</Error></Errors></MTConnectError>"


@dataclass(frozen=True)
class Observation:
    name: str
    time: datetime
    text: str
    rate_hz: float | None = None
    """Of a time series."""

    @property
    def line(self) -> str:
        series = (self.text.count(" ") + 1, f"{self.rate_hz:g}") if self.rate_hz else ()
        return line_of(self.name, *series, self.text, time=self.time)


class Buffer:
    """What an agent keeps, and its answers to `current` and `sample`."""

    def __init__(self) -> None:
        self.latest: dict[str, tuple[int, Observation]] = {}
        self._kept: deque[tuple[int, Observation]] = deque(maxlen=BUFFER_SIZE)
        self._instance, self._next = time.time_ns() // 10**6, 1

    def add(self, observation: Observation) -> None:
        self._kept.append(numbered := (self._next, observation))
        self.latest[observation.name], self._next = numbered, self._next + 1

    async def answer(self, request: web.Request) -> web.Response:
        first, found, next_number = (
            self._next - len(self._kept),
            list(self.latest.values()),
            self._next,
        )
        if request.path.endswith("/sample"):
            if not first <= (start := int(request.query.get("from", first))) <= self._next:
                return web.Response(status=400, text=OUT_OF_RANGE, content_type="text/xml")
            found = list(
                islice(
                    islice(self._kept, start - first, None), int(request.query.get("count", 100))
                )
            )
            next_number = start + len(found)
        root = Element("MTConnectStreams", xmlns="urn:mtconnect.org:MTConnectStreams:2.0")
        numbers = {
            "instanceId": self._instance,
            "nextSequence": next_number,
            "lastSequence": self._next - 1,
        }
        SubElement(root, "Header", {name: str(number) for name, number in numbers.items()})
        device = SubElement(SubElement(root, "Streams"), "DeviceStream", name="simulated")
        events = SubElement(SubElement(device, "ComponentStream"), "Events")
        for number, each in found:
            facts = {
                "dataItemId": each.name,
                "timestamp": each.time.isoformat(),
                "sequence": str(number),
            }
            if each.rate_hz:
                facts |= {
                    "sampleCount": str(each.text.count(" ") + 1),
                    "sampleRate": f"{each.rate_hz:g}",
                }
            SubElement(events, "Value", facts).text = each.text
        return web.Response(body=tostring(root), content_type="text/xml")

    async def serve(self, host: str | None, port: int | None) -> None:
        app = web.Application()
        app.router.add_get("/{path:.*}", self.answer)
        await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.1)).setup()
        try:
            with listening(f"{host}:{port}"):
                await web.TCPSite(runner, host, port).start()
            await asyncio.Future()
        finally:
            await runner.cleanup()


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
