"""The signal of the latest ordinary cuts, as files, in case someone measures one of them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from google.protobuf.message import DecodeError

from cutwatch.v1.floor_pb2 import Recording


def file_name(machine: str, event_id: str) -> str:
    return hashlib.sha256(repr((machine, event_id)).encode()).hexdigest()


class RecentCuts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        files = sorted(
            (file.stat().st_mtime, file.stat().st_size, file) for file in folder.glob("*")
        )
        self._sizes = {file.name: size for _, size, file in files}
        self._bytes = sum(self._sizes.values())

    def add(self, files: Mapping[str, bytes], limit_bytes: int) -> None:
        for name, data in files.items():
            if name not in self._sizes:
                self._make_room(limit_bytes - len(data))
                if len(data) <= limit_bytes:
                    self._sizes[name], self._bytes = len(data), self._bytes + len(data)
                    (self._folder / name).write_bytes(data)
        self._make_room(limit_bytes)

    def _make_room(self, limit_bytes: int) -> None:
        while self._sizes and self._bytes > limit_bytes:
            oldest = next(iter(self._sizes))
            (self._folder / oldest).unlink(missing_ok=True)
            self._bytes -= self._sizes.pop(oldest)

    def read(self, machine: str, event_id: str) -> Recording | None:
        try:
            found = Recording.FromString((self._folder / file_name(machine, event_id)).read_bytes())
        except OSError, DecodeError:
            return None
        # The time follows the blocks, so a file that a crash cut short lacks it.
        return found if found.start_time_ns else None
