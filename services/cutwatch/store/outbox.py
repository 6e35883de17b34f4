"""A bounded buffer on the gateway's own disk, in which entries wait for the database.

It also keeps the facts that it has passed on, for a restart while the database is away.
"""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from cutwatch.store.database import SQLITE_BUSY_S
from cutwatch.store.errors import StoreError
from cutwatch.store.ids import id_of
from cutwatch.store.tables import CUTS, FACTS, RECORDINGS, WRITTEN_ONCE, table_of
from cutwatch.v1.store_pb2 import Entry

FILE = "outbox.db"
BATCH_ENTRIES, BATCH_BYTES = 200, 8 * 2**20
# The highest is passed on first, and dropped last.
SIGNAL, REPORT, VITAL = range(3)
SETUP = """
PRAGMA journal_mode=WAL;
PRAGMA journal_size_limit=8000000;
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, worth INTEGER, is_fact INTEGER,
    revised_ns INTEGER, sent INTEGER DEFAULT 0, entry BLOB
);
CREATE INDEX IF NOT EXISTS outbox_in_turn ON outbox (sent, worth, number);
-- The database may have been restored meanwhile.
UPDATE outbox SET sent = 0 WHERE sent;
"""


class Parcel(NamedTuple):
    key: str
    worth: int
    is_fact: bool
    revised_ns: int
    """0 for what is written once."""
    data: bytes

    @classmethod
    def of(cls, entry: Entry) -> Self:
        table = table_of(entry)
        key = repr((table.name, entry.machine, id_of(entry)))
        worth = SIGNAL if table is RECORDINGS else REPORT if table is CUTS else VITAL
        revised_ns = 0 if table in WRITTEN_ONCE else entry.revised_ns
        return cls(key, worth, table is FACTS, revised_ns, entry.SerializeToString())


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE, threading.Lock()
        self.used_bytes = 0
        with self._explained():
            self._db = sqlite3.connect(self._path, timeout=SQLITE_BUSY_S, check_same_thread=False)
            self._db.executescript(SETUP)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"The buffer {self._path} cannot be used: {error}.") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db:
            yield self._db

    def add(self, parcels: Sequence[Parcel], limit_bytes: int) -> int:
        """Returns how many entries had to give way."""
        dropped = 0
        with self._transaction() as db:
            for parcel in parcels:
                older = "DELETE FROM outbox WHERE key = ? AND revised_ns < ?"
                db.execute(older, (parcel.key, parcel.revised_ns))
                columns = "outbox (key, worth, is_fact, revised_ns, entry)"
                db.execute(f"INSERT OR IGNORE INTO {columns} VALUES (?, ?, ?, ?, ?)", parcel)
            least = "SELECT number FROM outbox WHERE sent = 0 ORDER BY worth, number LIMIT 1"
            while self._measure() > limit_bytes:
                if not db.execute(f"DELETE FROM outbox WHERE number = ({least})").rowcount:
                    break
                dropped += 1
        return dropped

    def next_batch(self) -> dict[int, bytes]:
        batch, size = {}, 0
        query = "SELECT number, entry FROM outbox WHERE sent = 0 AND worth = ? ORDER BY number"
        with self._transaction() as db:
            for worth in (VITAL, REPORT, SIGNAL):
                for number, data in db.execute(query, [worth]):
                    batch[number], size = data, size + len(data)
                    if len(batch) == BATCH_ENTRIES or size > BATCH_BYTES:
                        return batch
        return batch

    def settle(self, numbers: Sequence[int]) -> None:
        """A row that was replaced meanwhile has a new number, and so stays."""
        rows = [(number,) for number in numbers]
        with self._transaction() as db:
            db.executemany("DELETE FROM outbox WHERE number = ? AND NOT is_fact", rows)
            db.executemany("UPDATE outbox SET sent = 1 WHERE number = ?", rows)
            self._measure()

    def facts(self) -> list[Entry]:
        with self._transaction() as db:
            rows = db.execute("SELECT entry FROM outbox WHERE is_fact")
            return [Entry.FromString(data) for (data,) in rows]

    def _measure(self) -> int:
        pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        query = f"SELECT (page_count - freelist_count) * page_size FROM {pages}"
        self.used_bytes = int(self._db.execute(query).fetchone()[0])
        return self.used_bytes
