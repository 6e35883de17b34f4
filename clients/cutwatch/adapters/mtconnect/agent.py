"""Polls an MTConnect agent for all that has changed."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import aiohttp

from cutwatch.adapters.mtconnect.items import Items
from cutwatch.adapters.mtconnect.settings import Agent
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.troubles import LinkError

ANSWER_S = 3
COUNT = 1000
MAX_DOCUMENT_BYTES = 32 * 2**20


def links(settings: Agent, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, list(ports.values())), list(ports.values()))]


async def _run(settings: Agent, ports: list[Port]) -> None:
    items, url = Items(ports), settings.url.rstrip("/")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(ANSWER_S)) as session:
        header, document = await _get(session, f"{url}/current")
        instance, usable = header["instanceId"], _unambiguous(items, document)
        # Its last time series is of any age.
        _take(items, document, usable, with_series=False)
        for port in ports:
            port.link.clear()
        while True:
            if int(header["nextSequence"]) > int(header["lastSequence"]):
                await asyncio.sleep(settings.poll_ms / 1000)
            query = f"from={int(header['nextSequence'])}&count={COUNT}"
            header, document = await _get(session, f"{url}/sample?{query}")
            if header["instanceId"] != instance:
                raise LinkError("the agent has restarted")
            _take(items, document, usable, with_series=True)


async def _get(session: aiohttp.ClientSession, url: str) -> tuple[dict[str, str], Element]:
    data = bytearray()
    async with session.get(url, allow_redirects=False) as response:
        async for piece in response.content.iter_any():
            data += piece
            if len(data) > MAX_DOCUMENT_BYTES:
                raise LinkError(f"{url} gives over {MAX_DOCUMENT_BYTES} bytes")
    try:
        document = ElementTree.fromstring(data)
    except ElementTree.ParseError:
        raise LinkError(f"{url} gives status {response.status}, and no XML") from None
    header = document.find("{*}Header")
    if header is None or not {"instanceId", "nextSequence", "lastSequence"} <= header.attrib.keys():
        raise LinkError(f"{url} gives no streams: {' '.join(''.join(document.itertext()).split())}")
    return header.attrib, document


def _observations(document: Element) -> Iterator[tuple[set[str], Element]]:
    """Each with all that it can be called."""
    for device in document.iterfind(".//{*}DeviceStream"):
        for each in device.iterfind(".//*[@dataItemId]"):
            name = each.get("name") or each.attrib["dataItemId"]
            yield {each.attrib["dataItemId"], name, f"{device.get('name')}:{name}"}, each


def _unambiguous(items: Items, document: Element) -> set[str]:
    pairs = {
        (name, each.attrib["dataItemId"])
        for names, each in _observations(document)
        for name in names
    }
    counts = Counter(name for name, _ in pairs)
    for name in items.names:
        if counts[name] != 1:
            several = "several data items have that name; write DEVICE:NAME, or its id"
            items.fail(name, several if counts[name] else "the agent has no such data item")
    return {name for name in items.names if counts[name] == 1}


def _take(items: Items, document: Element, usable: set[str], with_series: bool) -> None:
    wanted = [(names & usable, each) for names, each in _observations(document) if names & usable]
    # A document has them by component, and not in order of time.
    for names, each in sorted(wanted, key=lambda pair: int(pair[1].get("sequence", 0))):
        if with_series or "sampleCount" not in each.attrib:
            for name in names:
                items.take(
                    name, each.get("timestamp", ""), each.text or "", each.get("sampleRate", "")
                )
