"""Opens SQLite or PostgreSQL, and brings its schema up to date."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from cutwatch.common.settings import ConfigError
from cutwatch.store.errors import StoreError, UnfitEntryError, UnfitStoreError
from cutwatch.store.tables import REVISIONS, SCHEMA

FILE = "cutwatch.db"
MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = 0x637574  # any number that all gateways share
SQLITE_BUSY_S = 5
# So that a server that has vanished is given up, and tried again.
POSTGRES_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 5}


class Database:
    def __init__(self, place: str | Path) -> None:
        """`place` is a SQLite file, or a PostgreSQL URL. Nothing is opened yet."""
        self._engine = _sqlite(place) if isinstance(place, Path) else _postgres(place)
        url = self._engine.url
        self.name = str(place) if isinstance(place, Path) else f"{url.database} on PostgreSQL"
        self._is_checked, self._checking = False, threading.Lock()

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[sa.Connection]:
        with self._checking:
            if not self._is_checked:
                with self.unchecked(writes=True) as connection:
                    self._migrate(connection)
                self._is_checked = True
        with self.unchecked(writes) as connection:
            yield connection

    @contextmanager
    def unchecked(self, writes: bool = False) -> Iterator[sa.Connection]:
        """On the schema as it is. One that only reads sees a single moment."""
        try:
            with self._engine.connect() as connection:
                if connection.dialect.name == "sqlite":
                    # One that took the lock only at its first write could not wait for it.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                elif not writes:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                yield connection
                connection.commit()
        except sa.exc.SQLAlchemyError as error:
            self._is_checked = False  # it may come back as another
            raise self._explained(error) from None

    def close(self) -> None:
        self._engine.dispose()

    def _explained(self, error: sa.exc.SQLAlchemyError) -> StoreError:
        """In the driver's words alone, since SQLAlchemy's quote the rows."""
        cause = getattr(error, "orig", error)
        first_line = str(cause).partition("\n")[0].rstrip(".")
        text = f"The store {self.name} cannot be used: {first_line}."
        if type(cause) is sqlite3.DatabaseError:
            return UnfitStoreError(f"{text} Run `cutwatch restore --set-aside` with a backup.")
        past_a_limit = str(getattr(cause, "sqlstate", "")).startswith("54")
        if isinstance(error, sa.exc.DataError | sa.exc.IntegrityError) or past_a_limit:
            return UnfitEntryError(text)
        return StoreError(text)

    def _migrate(self, connection: sa.Connection) -> None:
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        config = alembic.config.Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = [s.revision for s in ScriptDirectory.from_config(config).walk_revisions()]
        found = MigrationContext.configure(connection).get_current_revision()
        tables = sa.inspect(connection).get_table_names()
        if found is None and SCHEMA.tables.keys() & tables:
            raise UnfitStoreError(f"The store {self.name} holds other tables; use an empty one.")
        if found is None or found in known:
            alembic.command.upgrade(config, "head")
            return
        oldest = sa.select(REVISIONS.c.works_with).where(REVISIONS.c.revision == found)
        if REVISIONS.name not in tables or connection.scalar(oldest) not in known:
            raise UnfitStoreError(
                f"The store {self.name} has schema {found}, of a newer Cutwatch or another "
                "program; upgrade, or restore a backup into an empty one."
            )


def _sqlite(file: Path) -> sa.Engine:
    options = {"timeout": SQLITE_BUSY_S, "isolation_level": None}
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(file)), connect_args=options)

    @sa.event.listens_for(engine, "connect")
    def let_readers_and_a_writer_overlap(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")

    return engine


def _postgres(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text.strip())
    except sa.exc.ArgumentError, ValueError:
        url = sa.URL.create("")
    # An `@` in a password would put the rest of it into the host's name, and so into the log.
    if url.get_backend_name() not in ("postgres", "postgresql") or "@" in (url.host or ""):
        raise ConfigError("--store must be like postgresql://USER:PASSWORD@HOST/DATABASE.")
    options = {name: value for name, value in POSTGRES_OPTIONS.items() if name not in url.query}
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"), connect_args=options, pool_pre_ping=True
        )
    except ImportError:
        raise ConfigError("PostgreSQL needs the extra: pip install '.[postgres]'.") from None
