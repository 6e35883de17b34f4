"""What outlasts a stream: who owns each live machine, its logbook, and its subscribers."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import grpc

from cutwatch.gateway.errors import StreamError, too_many
from cutwatch.gateway.heartbeat import Heartbeat
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.posting import Post
from cutwatch.gateway.subscriptions import Subscribers
from cutwatch.gateway.visits import Visit
from cutwatch.runtime import limits
from cutwatch.v1.store_pb2 import Entry

if TYPE_CHECKING:  # judging a recording needs no SQLAlchemy
    from cutwatch.store.journal import Journal

REMEMBERED_STREAMS = 16


class Machine:
    def __init__(self, name: str, journal: Journal) -> None:
        self.name, self.journal = name, journal
        self.logbook = Logbook(name, journal.add, lambda: bool(journal.error))
        self.heartbeat = Heartbeat(self.logbook)
        self.subscribers = Subscribers(name)
        self.owner: Visit | None = None
        self.post: Post | None = None
        self.posting = asyncio.Lock()
        self._stream_id = ""
        self._opened_ns = 0
        self._fenced: deque[str] = deque(maxlen=REMEMBERED_STREAMS)

    def claim(self, stream_id: str, since_ns: int, owner: Visit) -> None:
        """Ends the stream that had the machine. An older one cannot come back.

        `since_ns` is when a resumed stream first opened, perhaps at another gateway. Else it is 0.
        """
        is_other = self._stream_id not in ("", stream_id)
        if stream_id in self._fenced or (is_other and 0 < since_ns < self._opened_ns):
            raise self._fenced_error()
        if is_other:
            self._fenced.append(self._stream_id)
        if self.owner:
            self.owner.end(self._fenced_error())
        self._stream_id, self.owner = stream_id, owner
        self._opened_ns = since_ns or time.time_ns()

    def release(self, owner: Visit, has_ended: bool) -> None:
        if self.owner is owner:
            self.owner = None
            self.heartbeat.save(has_ended)

    def _fenced_error(self) -> StreamError:
        return StreamError(f"A newer stream has taken {self.name}.", grpc.StatusCode.ABORTED)

    def announce(self) -> None:
        """Tells the subscribers of changed alarms. A stream does that itself."""
        if not self.owner:
            self.subscribers.publish(self.logbook.take_unsaid())


class Machines:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.known: dict[str, Machine] = {}
        self._used: set[str] = set()
        self._streams = 0

    def get(self, name: str) -> Machine:
        """Those that are only known from the store do not count towards the limit."""
        if name not in self._used and len(self._used) >= limits.MAX_MACHINES:
            raise too_many(limits.MAX_MACHINES, "machines")
        self._used.add(name)
        return self.of(name)

    def of(self, name: str) -> Machine:
        if name not in self.known:
            self.known[name] = Machine(name, self._journal)
        return self.known[name]

    def recall(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            machine = self.of(entry.machine)
            machine.logbook.facts.merge(entry.fact, is_stored=True)
            machine.announce()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self._streams >= limits.MAX_STREAMS:
            raise too_many(limits.MAX_STREAMS, "streams")
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1
