"""Copies a store that is in use to one SQLite file, and back into either kind of database."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cutwatch.store import writing
from cutwatch.store.database import Database
from cutwatch.store.errors import UnfitStoreError
from cutwatch.store.tables import BY_KIND, RECORDINGS, REVISIONS

ROWS_AT_ONCE = 1000


def back_up(store: Database, file: Path) -> dict[str, int]:
    """Copies the tables as they are, so also what a newer release has added. Returns the counts."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as folder:
        draft = Path(folder, file.name)
        with (
            store.unchecked() as source,
            closing(Database(draft)) as backup,
            backup.unchecked(writes=True) as target,
        ):
            schema = _schema_of(source, store.name)
            schema.create_all(target)
            counts = {}
            for name, table in schema.tables.items():
                counts[name] = 0
                for rows in _in_parts(source, table, sa.select(table)).mappings().partitions():
                    target.execute(table.insert(), [dict(row) for row in rows])
                    counts[name] += len(rows)
        draft.chmod(0o640)
        draft.rename(file)  # only now, so that no backup is ever half of one
    return {table.name: counts[table.name] for table in BY_KIND.values()}


def restore(file: Path, store: Database) -> dict[str, int]:
    """Adds what the store lacks, and overwrites nothing that is newer. Returns the counts read."""
    counts = dict.fromkeys((table.name for table in BY_KIND.values()), 0)
    # A copy, since an older backup is migrated first.
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(Path(shutil.copyfile(file, Path(folder, file.name))))) as backup,
    ):
        backup.name = str(file)
        with backup.unchecked() as source:
            _schema_of(source, backup.name)
        with backup.transaction() as source:
            for table in BY_KIND.values():
                for entries in (
                    _in_parts(source, table, sa.select(table.c.entry)).scalars().partitions()
                ):
                    with store.transaction(writes=True) as target:
                        writing.write(target, entries, "restore")
                    counts[table.name] += len(entries)
    return counts


def _schema_of(connection: sa.Connection, name: str) -> sa.MetaData:
    schema = sa.MetaData()

    @sa.event.listens_for(schema, "column_reflect")
    def portable(_: object, __: object, column: dict[str, Any]) -> None:
        column["type"], column["default"] = column["type"].as_generic(), None

    schema.reflect(connection)
    if REVISIONS.name not in schema.tables:
        raise UnfitStoreError(f"{name} holds no Cutwatch store.")
    return schema


def _in_parts(connection: sa.Connection, table: sa.Table, query: sa.Select[Any]) -> sa.Result[Any]:
    rows = 4 if table.name == RECORDINGS.name else ROWS_AT_ONCE
    return connection.execute(query.execution_options(yield_per=rows))
