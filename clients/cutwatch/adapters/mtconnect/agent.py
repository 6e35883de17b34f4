"""Follows an MTConnect agent's stream of samples."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import aiohttp

from cutwatch.adapters.mtconnect.items import Items
from cutwatch.adapters.mtconnect.settings import Agent
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.troubles import LinkError

ANSWER_S = 3
STREAMING = {"count": 1000, "interval": 1, "heartbeat": 1000}  # these two in milliseconds
MAX_DOCUMENT_BYTES = 32 * 2**20
TOO_LARGE = f"the agent sends a document of over {MAX_DOCUMENT_BYTES} bytes"


def links(settings: Agent, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, list(ports.values())), list(ports.values()))]


async def _run(settings: Agent, ports: list[Port]) -> None:
    items, url = Items(ports), settings.url.rstrip("/")
    timeout = aiohttp.ClientTimeout(connect=ANSWER_S, sock_read=ANSWER_S)
    async with aiohttp.ClientSession(timeout=timeout) as session:
        get = partial(session.get, allow_redirects=False)
        async with get(f"{url}/current") as response:
            header, document = _parsed(await _whole(response), response)
        instance, usable = header["instanceId"], _unambiguous(items, document)
        # Its last time series is of any age.
        _take(items, document, usable, with_series=False)
        async with get(
            f"{url}/sample", params={"from": header["nextSequence"], **STREAMING}
        ) as response:
            async for data in _parts(response):
                header, document = _parsed(data, response)
                if header["instanceId"] != instance:
                    break
                _take(items, document, usable, with_series=True)
                for port in ports:
                    port.link.clear()
    raise LinkError("the agent has ended its stream")


async def _whole(response: aiohttp.ClientResponse) -> bytes:
    try:
        await response.content.readexactly(MAX_DOCUMENT_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise LinkError(TOO_LARGE)


async def _parts(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """By their lengths. A reader that goes by the boundary holds each until the next begins."""
    if not response.content_type.startswith("multipart/"):
        yield await _whole(response)
    length = None
    while line := await response.content.readline():
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            if (length := int(value)) > MAX_DOCUMENT_BYTES:
                raise LinkError(TOO_LARGE)
        elif length is not None and not line.strip():
            yield await response.content.readexactly(length)
            length = None


def _parsed(data: bytes, response: aiohttp.ClientResponse) -> tuple[dict[str, str], Element]:
    try:
        document = ElementTree.fromstring(data)
    except ElementTree.ParseError:
        raise LinkError(f"{response.url} gives status {response.status}, and no XML") from None
    header = document.find("{*}Header")
    if header is None or not {"instanceId", "nextSequence"} <= header.attrib.keys():
        raise LinkError(
            f"the agent gives no streams: {' '.join(''.join(document.itertext()).split())}"
        )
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
