"""Appends results to a file or to standard output, one JSON object a line."""

import asyncio
import contextlib
import os
import sys
from functools import partial

from cutwatch.adapters.files.settings import STANDARD, JsonLines
from cutwatch.adapters.messages import Mailbox, as_json
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.troubles import LinkError
from cutwatch.common.threads import in_thread


def links(settings: JsonLines, ports: dict[str, Port]) -> list[Link]:
    turn = asyncio.Lock()
    return [
        Link(partial(_run, settings, port, Mailbox(port, settings.decisions), turn), [port], True)
        for port in ports.values()
    ]


async def _run(settings: JsonLines, port: Port, mailbox: Mailbox, turn: asyncio.Lock) -> None:
    port.link.clear()
    path = settings.path
    if path != STANDARD and not os.access(path if path.exists() else path.parent, os.W_OK):
        raise LinkError(f"{path} cannot be written")

    def append(text: str) -> None:
        # Opened each time, so that the file can be rotated.
        is_own = path != STANDARD
        with open(path if is_own else sys.stdout.fileno(), "ab", closefd=is_own) as file:
            file.write(text.encode())

    async with contextlib.aclosing(port.changes()) as changes:
        async for _ in changes:
            async with turn:
                if outputs := mailbox.due():
                    # In a thread, so that a reader which has stalled holds up no PLC.
                    await in_thread(partial(append, "".join(f"{as_json(o)}\n" for o in outputs)))
                    mailbox.sent(outputs)
            port.output.clear()
