"""Writes entries, so that one written twice, or late, changes nothing."""

import time
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cutwatch.store.ids import id_of
from cutwatch.store.tables import FACTS, WRITTEN_ONCE, row_of, table_of
from cutwatch.v1.store_pb2 import Entry


def write(connection: sa.Connection, entries: Iterable[bytes], writer: str) -> set[sa.Table]:
    """Returns the tables that it wrote to."""
    stamp = {"written_ns": time.time_ns(), "writer": writer}
    rows: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
    parsed = [(Entry.FromString(data), data) for data in entries]
    # Every gateway locks rows in the same order, so that none waits for one that waits for it.
    parsed.sort(key=lambda pair: (table_of(pair[0]).name, pair[0].machine, id_of(pair[0])))
    for entry, data in parsed:
        table = table_of(entry)
        rows[table].append(row_of(entry, data) | (stamp if table is FACTS else {}))
    for table, its_rows in rows.items():
        connection.execute(_insert(connection.dialect.name, table), its_rows)
    return set(rows)


@cache
def _insert(dialect: str, table: sa.Table) -> Any:
    insert: Any = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if table in WRITTEN_ONCE:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(
        index_elements=table.primary_key,
        set_={c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key},
        where=table.c.revised_ns < insert.excluded.revised_ns,
    )
