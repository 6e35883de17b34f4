"""Connects to an MTConnect adapter, as an agent would."""

import asyncio
import contextlib
import re
from functools import partial

from cutwatch.adapters.mtconnect.items import Items
from cutwatch.adapters.mtconnect.settings import ShdrClient
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.troubles import LinkError, words_for
from cutwatch.common.addresses import split
from cutwatch.recordings.formats.shdr_lines import items_in

CONNECT_S = 3
# Values come only on change, so without an answer to this, silence proves nothing.
PING_EVERY_S, PONG_WITHIN_S = 0.5, 3
LEGACY_SILENCE_S = 10
MAX_LINE_BYTES = 4 * 2**20
PONG = re.compile(r"\* PONG (\d{1,9})")


def links(settings: ShdrClient, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, list(ports.values())), list(ports.values()))]


async def _run(settings: ShdrClient, ports: list[Port]) -> None:
    try:
        opening = asyncio.open_connection(*split(settings.address), limit=MAX_LINE_BYTES)
        reader, writer = await asyncio.wait_for(opening, CONNECT_S)
    except OSError as error:
        raise LinkError(f"cannot reach {settings.address}: {words_for(error)}") from None
    items, patience_s = Items(ports), LEGACY_SILENCE_S
    with contextlib.closing(writer):
        async with asyncio.TaskGroup() as tasks, asyncio.timeout(patience_s) as silence:
            tasks.create_task(_ping(writer))
            while (data := await reader.readline()).endswith(b"\n"):
                line = data.decode(errors="replace").strip("\r\n")
                patience_s = PONG_WITHIN_S if PONG.match(line) else patience_s
                silence.reschedule(asyncio.get_running_loop().time() + patience_s)
                for port in ports:
                    port.link.clear()
                if not line.startswith("*"):
                    _take(items, line)
            raise LinkError(f"{settings.address} has closed the connection")


async def _ping(writer: asyncio.StreamWriter) -> None:
    while True:
        writer.write(b"* PING\n")
        await writer.drain()
        await asyncio.sleep(PING_EVERY_S)


def _take(items: Items, line: str) -> None:
    stamp, *fields = line.split("|")
    if not stamp[:1].isdigit() and stamp:  # the time may be left out altogether
        stamp, fields = "", [stamp, *fields]
    try:
        found = list(items_in(fields))
    except ValueError as error:
        # What it would have changed is no longer known.
        for name in fields:
            items.fail(name, f"in a line, {error}")
        return
    for name, values in found:
        if len(values) == 3:
            items.take(name, stamp, values[2], rate=values[1])
        else:  # the text of a message, or the level of a condition
            items.take(name, stamp, values[1] if len(values) == 2 else values[0])
