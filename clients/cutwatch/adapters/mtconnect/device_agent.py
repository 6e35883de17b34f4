"""A simulated MTConnect agent: its buffer, `current`, and the stream of `sample`."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from cutwatch.adapters.listening import listening
from cutwatch.adapters.mtconnect.shdr_server import line_of

BUFFER_SIZE = 2**16
OUT_OF_RANGE = b"<MTConnectError><Errors><Error>Out of range</Error></Errors></MTConnectError>"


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
    def __init__(self) -> None:
        self.latest: dict[str, tuple[int, Observation]] = {}
        self._kept: deque[tuple[int, Observation]] = deque(maxlen=BUFFER_SIZE)
        self._instance, self._next = time.time_ns() // 10**6, 1
        self._grown, self._is_serving = asyncio.Event(), True

    def add(self, observation: Observation) -> None:
        self._kept.append(numbered := (self._next, observation))
        self.latest[observation.name], self._next = numbered, self._next + 1
        self._grown.set()
        self._grown.clear()

    async def answer(self, request: web.Request) -> web.StreamResponse:
        if not request.path.endswith("/sample"):
            return web.Response(
                body=self._document(self.latest.values(), self._next), content_type="text/xml"
            )
        start, count, heartbeat_ms = (
            int(request.query[name]) for name in ("from", "count", "heartbeat")
        )
        response = web.StreamResponse(headers={"Content-Type": "multipart/mixed;boundary=part"})
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            while self._is_serving and 0 <= (behind := self._next - start) <= len(self._kept):
                found = [*islice(reversed(self._kept), behind)][::-1][:count]
                start += len(found)
                await response.write(_part(self._document(found, start)))
                if start == self._next:
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(heartbeat_ms / 1000):
                            await self._grown.wait()
            await response.write(_part(OUT_OF_RANGE))
        return response

    def _document(self, found: Iterable[tuple[int, Observation]], next_number: int) -> bytes:
        root = Element("MTConnectStreams", xmlns="urn:mtconnect.org:MTConnectStreams:2.0")
        SubElement(root, "Header", instanceId=str(self._instance), nextSequence=str(next_number))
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
        document: bytes = tostring(root)
        return document

    async def serve(self, host: str | None, port: int | None) -> None:
        app = web.Application()
        app.router.add_get("/{path:.*}", self.answer)
        await (runner := web.AppRunner(app, access_log=None, shutdown_timeout=0.1)).setup()
        try:
            with listening(f"{host}:{port}"):
                await web.TCPSite(runner, host, port).start()
            await asyncio.Future()
        finally:
            self._is_serving = False
            self._grown.set()
            await runner.cleanup()


def _part(body: bytes) -> bytes:
    return b"--part\r\nContent-Type: text/xml\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
        len(body),
        body,
    )
