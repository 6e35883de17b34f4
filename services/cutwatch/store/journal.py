"""A gateway's way to the store. Disks and the database are touched only in other threads."""

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cutwatch.common.threads import in_thread
from cutwatch.runtime.keeping import MB, Keeping
from cutwatch.store import database, reading, retention, writing
from cutwatch.store.errors import StoreError, UnfitEntryError, UnfitStoreError
from cutwatch.store.outbox import REPORT, SIGNAL, VITAL, Outbox, Parcel
from cutwatch.store.recent import RecentCuts, file_name
from cutwatch.store.tables import RECORDINGS
from cutwatch.v1.floor_pb2 import Recording
from cutwatch.v1.store_pb2 import Entry

log = logging.getLogger(__name__)


EVERY_S = 1
PRUNE_EVERY_S = 600
PATIENCE_S = 5
# Covers a write that was under way during the last look, and clocks that differ.
OVERLAP_NS = 10 * 10**9
# In memory, for a disk that is slow or full. No recording can take the room of what matters more.
ROOM_BYTES = {SIGNAL: 96 * MB, REPORT: 144 * MB, VITAL: 160 * MB}
RECENT_ROOM_BYTES, URGENT_BYTES = 48 * MB, 8 * MB
QUERIES_AT_ONCE = 4


class Journal:
    def __init__(self, folder: Path, url: str | None, settings: Callable[[], Keeping]) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._database = database.Database(url or folder / database.FILE)
        self._outbox, self._recent = Outbox(folder), RecentCuts(folder / "recent")
        self._settings, self._id = settings, uuid.uuid4().hex
        self._waiting: list[Parcel] = []
        self._waiting_cuts: dict[str, bytes] = {}
        self._waiting_bytes = 0
        self._spooling, self._shipping = asyncio.Lock(), asyncio.Lock()
        self._queries = asyncio.Semaphore(QUERIES_AT_ONCE)
        self._urgent = asyncio.Event()
        self._looked_ns = self._pruned_ns = 0
        self._answered_s = time.monotonic()
        self._database_error = self._disk_error = ""
        self.dropped = 0

    @property
    def error(self) -> str:
        """Why entries are waiting, if they are."""
        hangs = time.monotonic() - self._answered_s > PATIENCE_S
        return self._database_error or self._disk_error or (self._hanging() if hangs else "")

    @property
    def backlog_bytes(self) -> int:
        return self._outbox.used_bytes if self.error else 0

    def _hanging(self) -> str:
        return f"The store {self._database.name} does not answer."

    def add(self, entry: Entry) -> None:
        parcel = Parcel.of(entry)
        if self._waiting_bytes > ROOM_BYTES[parcel.worth]:
            self.dropped += 1
            return
        self._waiting.append(parcel)
        self._waiting_bytes += len(parcel.data)
        if entry.HasField("alarm") or self._waiting_bytes > URGENT_BYTES:
            self._urgent.set()

    def add_recent(self, recording: Recording) -> None:
        if self._settings().recent_cuts_mb and self._waiting_bytes < RECENT_ROOM_BYTES:
            name = file_name(recording.machine, recording.event_id)
            if name not in self._waiting_cuts:
                self._waiting_cuts[name] = data = recording.SerializeToString()
                self._waiting_bytes += len(data)

    async def recent(self, machine: str, event_id: str) -> Recording | None:
        await self.save()
        return await in_thread(partial(self._recent.read, machine, event_id))

    async def save(self) -> None:
        """Returns once all that was added is on disk."""
        await self._within_patience(self._spool(), "The gateway's disk does not answer.")

    async def ask[T](self, query: Callable[[sa.Connection], T]) -> T:
        """The query sees what was added before it, unless a long backlog is in the way."""

        def run() -> T:
            with self._database.transaction() as connection:
                return query(connection)

        async def flush_and_run() -> T:
            async with self._queries:
                with contextlib.suppress(StoreError):  # a full store can still be read
                    await self._spool()
                    await self._ship_batch()
                return await in_thread(run)

        if self._queries.locked() and self.error:
            raise StoreError(self.error)
        return await self._within_patience(flush_and_run(), self._hanging())

    async def _within_patience[T](self, work: Coroutine[Any, Any, T], complaint: str) -> T:
        """The work is not cancelled, since its thread would go on without its lock."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        if not (await asyncio.wait([task], timeout=PATIENCE_S))[0]:
            raise StoreError(complaint)
        return task.result()

    async def start(self, recall: Callable[[Sequence[Entry]], None]) -> None:
        """Raises only for a store that is unfit. One that is away is tried again later."""
        recall(self._outbox.facts())
        try:
            await self._within_patience(self._look(recall), self._hanging())
        except UnfitStoreError:
            raise
        except StoreError as error:
            self._note(str(error))

    async def keep_up(self, recall: Callable[[Sequence[Entry]], None]) -> None:
        """`recall` gets the facts that other gateways write."""
        await asyncio.gather(self._keep_spooling(), self._keep_shipping(recall))

    async def close(self) -> None:
        with contextlib.suppress(StoreError):
            await self.save()
            if not self.error:
                await self._within_patience(self._ship_all(), "")
                self._database.close()

    async def _keep_spooling(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._urgent.wait(), EVERY_S)
            self._urgent.clear()
            try:
                await self._spool()
            except Exception as error:  # no store may bring down what is serving
                self._note(_words(error))
                await asyncio.sleep(EVERY_S)

    async def _spool(self) -> None:
        async with self._spooling:
            parcels, cuts, self._waiting_cuts = self._waiting[:], self._waiting_cuts, {}
            self._waiting_bytes -= sum(map(len, cuts.values()))
            if parcels or cuts:
                await in_thread(partial(self._put_away, parcels, cuts))
                self._waiting_bytes -= sum(len(parcel.data) for parcel in parcels)
                del self._waiting[: len(parcels)]

    def _put_away(self, parcels: list[Parcel], cuts: dict[str, bytes]) -> None:
        settings = self._settings()
        try:
            dropped = self._outbox.add(parcels, round(settings.buffer_mb * MB))
        except StoreError as error:
            if str(error) != self._disk_error:
                log.error("%s Events go straight to the store, or wait in memory.", error)
            self._disk_error = str(error)
            self._write([parcel.data for parcel in parcels])
        else:
            if dropped and not self.dropped:
                log.error("The buffer is full, and drops its oldest signal and cut reports.")
            self.dropped += dropped
            self._disk_error = "" if parcels else self._disk_error
        with contextlib.suppress(OSError):  # they are only kept in case
            self._recent.add(cuts, round(settings.recent_cuts_mb * MB))

    async def _keep_shipping(self, recall: Callable[[Sequence[Entry]], None]) -> None:
        while True:
            await asyncio.sleep(EVERY_S)
            try:
                await self._look(recall)
                await self._ship_all()
                await in_thread(self._prune)
                self._note("")
            except Exception as error:
                self._note(_words(error))

    def _note(self, error: str) -> None:
        if error and not self._database_error:
            log.error("%s Events wait on disk.", error)
        elif self._database_error and not error:
            log.warning("The store is back.")
        self._database_error = error

    async def _look(self, recall: Callable[[Sequence[Entry]], None]) -> None:
        def read(since_ns: int) -> list[Entry]:
            with self._database.transaction() as connection:
                return reading.facts_of_others(connection, since_ns, self._id)

        now_ns = time.time_ns()
        recall(await in_thread(partial(read, self._looked_ns - OVERLAP_NS)))
        self._looked_ns, self._answered_s = now_ns, time.monotonic()

    async def _ship_all(self) -> None:
        while await self._ship_batch():
            self._answered_s = time.monotonic()

    async def _ship_batch(self) -> bool:
        def ship() -> bool:
            if batch := self._outbox.next_batch():
                self._write(list(batch.values()))
                self._outbox.settle(list(batch))
            return bool(batch)

        async with self._shipping:
            return await in_thread(ship)

    def _write(self, entries: list[bytes]) -> None:
        """An entry that the database refuses must not hold up the others."""
        try:
            with self._database.transaction(writes=True) as connection:
                if RECORDINGS in writing.write(connection, entries, self._id):
                    retention.keep_quota(connection, round(self._settings().recordings_mb * MB))
        except UnfitEntryError as error:
            if len(entries) == 1:
                log.error("An event is dropped. %s", error)
                self.dropped += 1
                return
            for entry in entries:
                self._write([entry])

    def _prune(self) -> None:
        now_ns, settings = time.time_ns(), self._settings()
        if now_ns - self._pruned_ns > PRUNE_EVERY_S * 10**9:
            with self._database.transaction(writes=True) as connection:
                more = retention.remove_older(connection, now_ns - settings.keep_ns)
                retention.keep_quota(connection, round(settings.recordings_mb * MB))
            self._pruned_ns = 0 if more else now_ns


def _words(error: Exception) -> str:
    return str(error) if isinstance(error, StoreError) else f"The store failed: {error!r}."
