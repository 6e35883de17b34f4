"""An MTConnect adapter, for an agent to connect to: one condition, and the numbers as events."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from functools import partial

from cutwatch.adapters.listening import listening, try_port
from cutwatch.adapters.mtconnect.settings import ShdrServer
from cutwatch.adapters.numbers import Numbers
from cutwatch.adapters.port import Link, Port
from cutwatch.common.addresses import split
from cutwatch.v1 import decision_pb2 as pb

HEARTBEAT_MS = 1000
MAX_CLIENTS, MAX_UNSENT_BYTES = 64, 2**20
LEVELS: dict[int, str] = {
    pb.STATUS_OK: "NORMAL",
    pb.STATUS_WARNING: "WARNING",
    pb.STATUS_ALARM: "FAULT",
}


def links(settings: ShdrServer, ports: dict[str, Port]) -> list[Link]:
    return [Link(partial(_run, settings, ports), list(ports.values()))]


def line_of(*fields: object, time: datetime | None = None) -> str:
    """No text can start another field or line."""
    plain = (
        "".join(c if c.isprintable() and c not in '|"\\' else " " for c in str(f)) for f in fields
    )
    return f"{time or datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}|{'|'.join(plain)}\n"


class Broadcast:
    def __init__(self, greeting: Callable[[], str]) -> None:
        self._greeting = greeting
        self._writers: set[asyncio.StreamWriter] = set()

    @contextlib.asynccontextmanager
    async def serving(self, address: str) -> AsyncIterator[None]:
        with listening(address):
            server = await asyncio.start_server(self._serve, *split(address))
        try:
            yield
        finally:
            server.close()
            for writer in self._writers:
                writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, ValueError, asyncio.CancelledError),
        ):
            if len(self._writers) >= MAX_CLIENTS:
                return
            self._writers.add(writer)
            try:
                _write(writer, self._greeting())
                while line := await reader.readline():
                    if line.startswith(b"* PING"):
                        _write(writer, f"* PONG {HEARTBEAT_MS}\n")
            finally:
                self._writers.remove(writer)

    def send(self, text: str) -> None:
        for writer in self._writers:
            _write(writer, text)


def _write(writer: asyncio.StreamWriter, text: str) -> None:
    """A client that does not read is dropped, so that it never gets old lines as new."""
    if writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
        writer.transport.abort()
    elif not writer.is_closing():
        writer.write(text.encode())


def _lines(prefix: str, numbers: Numbers, earlier: Numbers) -> str:
    lines = [
        line_of(prefix + name, int(value) if isinstance(value, bool) else value)
        for name, value in numbers.items()
        if value != earlier.get(name)
    ]
    if numbers["reason"] != earlier.get("reason"):
        name, level = f"{prefix}condition", LEVELS.get(int(numbers["status"]), "UNAVAILABLE")
        is_active = level in ("WARNING", "FAULT")
        code, text = (numbers["reason"], numbers["reason_text"]) if is_active else ("", "")
        lines.append(line_of(name, level, code, "", "", text))
        # An agent keeps each code active until it is cleared.
        if is_active and earlier.get("status") in (pb.STATUS_WARNING, pb.STATUS_ALARM):
            lines.append(line_of(name, "NORMAL", earlier["reason"], "", "", ""))
    return "".join(lines)


async def _run(settings: ShdrServer, ports: dict[str, Port]) -> None:
    if try_port(settings.listen, ports):
        return
    shown: dict[str, Numbers] = {}
    broadcast = Broadcast(lambda: "".join(_lines(p, numbers, {}) for p, numbers in shown.items()))

    async def show(prefix: str, port: Port) -> None:
        port.link.clear()
        async with contextlib.aclosing(port.changes()) as changes:
            async for _ in changes:
                earlier, shown[prefix] = (
                    shown.get(prefix, {}),
                    port.machine.numbers(settings.show_unarmed),
                )
                broadcast.send(_lines(prefix, shown[prefix], earlier))

    async with broadcast.serving(settings.listen), asyncio.TaskGroup() as tasks:
        for machine, port in ports.items():
            tasks.create_task(show(settings.machines[machine].prefix, port))
