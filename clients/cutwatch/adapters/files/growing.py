"""The bytes that are added to a file, or that come on standard input."""

import asyncio
import contextlib
import os
import sys
import threading
import time
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cutwatch.adapters.files.settings import STANDARD
from cutwatch.adapters.troubles import InputEndedError

LOOK_EVERY_S, LOOK_AROUND_S = 0.004, 0.25
PIECE_BYTES, HEAD_BYTES = 2**20, 2**16


@dataclass(frozen=True)
class Opening:
    """Another file begins. What it already held at our start is old, and is passed over."""

    old_head: bytes = b""
    old_bytes: int = 0
    ends_in_newline: bool = True


class Missing:
    pass


Piece = bytes | Opening | Missing


async def pieces_of(path: Path) -> AsyncGenerator[Piece]:
    """Read in a thread, since a network share or a pipe can block."""
    queue: asyncio.Queue[Piece | Exception] = asyncio.Queue(4)
    loop, stopped = asyncio.get_running_loop(), threading.Event()

    def hand_over(item: Piece | Exception) -> None:
        asyncio.run_coroutine_threadsafe(queue.put(item), loop).result()

    def read() -> None:
        with contextlib.suppress(CancelledError, RuntimeError):  # the loop has closed
            try:
                for piece in _standard_input() if path == STANDARD else _growing(path, stopped):
                    hand_over(piece)
            except (OSError, InputEndedError) as error:
                hand_over(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while not isinstance(item := await queue.get(), Exception):
            yield item
        raise item
    finally:
        stopped.set()
        while not queue.empty():
            queue.get_nowait()


def _standard_input() -> Iterator[Piece]:
    yield Opening()
    while data := os.read(sys.stdin.fileno(), PIECE_BYTES):
        yield data
    raise InputEndedError("Standard input has ended.")


def _newest(pattern: Path) -> Path | None:
    files = pattern.parent.glob(pattern.name) if "*" in pattern.name else [pattern]
    times = {}
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            times[file] = (file.stat().st_mtime_ns, file.name)
    return max(times, key=times.__getitem__, default=None)


def _growing(pattern: Path, stopped: threading.Event) -> Iterator[Piece]:
    old = set(
        pattern.parent.glob(pattern.name) if "*" in pattern.name else filter(Path.exists, [pattern])
    )
    path = None
    while not stopped.is_set():
        earlier, path = path, _newest(pattern)
        if path is None:
            old.discard(pattern)
            yield Missing()
            time.sleep(LOOK_AROUND_S)
            continue
        with path.open("rb", buffering=0) as file:
            # One that was there before, and is only touched or written again, has old rows.
            yield _pass_over(file) if path in old and path != earlier else Opening()
            old.add(path)
            yield from _until_replaced(file, pattern, stopped)


def _pass_over(file: BinaryIO) -> Opening:
    size = os.fstat(file.fileno()).st_size
    head = file.read(min(size, HEAD_BYTES))
    file.seek(max(0, size - 1))
    return Opening(head, size, size == 0 or file.read(1) == b"\n")


def _until_replaced(file: BinaryIO, pattern: Path, stopped: threading.Event) -> Iterator[bytes]:
    looked_s = time.monotonic()
    while not stopped.is_set():
        if data := file.read(PIECE_BYTES):
            looked_s = time.monotonic()
            yield data
            continue
        if (ours := os.fstat(file.fileno())).st_size < file.tell():
            return
        if time.monotonic() - looked_s > LOOK_AROUND_S:
            looked_s, newest = time.monotonic(), _newest(pattern)
            if newest is None or not os.path.samestat(newest.stat(), ours):
                return
        time.sleep(LOOK_EVERY_S)
