"""The queries."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.client.errors import MisuseError
from cutwatch.store.tables import ACTIONS, FACTS, LABELS, RECORDINGS, storable
from cutwatch.v1.floor_pb2 import Filter, Label
from cutwatch.v1.store_pb2 import Entry

DEFAULT_PAGE, MAX_PAGE = 100, 1000


@dataclass(frozen=True)
class Found:
    entry: Entry
    label: Label | None
    recorded: bool


def same_event(one: sa.Table, other: sa.Table) -> sa.ColumnElement[bool]:
    return sa.and_(one.c.machine == other.c.machine, one.c.id == other.c.id)


def page(
    connection: sa.Connection,
    table: sa.Table,
    chosen: Filter,
    may_read: Callable[[str], bool] | None,
) -> tuple[list[Found], str]:
    """The newest that match, and the token for those after them."""
    order = (table.c.time_ns, table.c.machine, table.c.id)
    size = min(chosen.page_size or DEFAULT_PAGE, MAX_PAGE)
    query = (
        sa.select(table.c.entry, LABELS.c.entry, RECORDINGS.c.size, *order)
        .select_from(table)
        .outerjoin(LABELS, sa.and_(same_event(table, LABELS), LABELS.c.is_set))
        .outerjoin(RECORDINGS, same_event(table, RECORDINGS))
        .where(*_conditions(table, chosen))
        .order_by(*(column.desc() for column in order))
        .limit(size + 1)
    )
    if may_read:
        names = connection.scalars(
            sa.union(sa.select(FACTS.c.machine), sa.select(LABELS.c.machine))
        )
        query = query.where(table.c.machine.in_([name for name in names if may_read(name)]))
    if chosen.page_token:
        query = query.where(sa.tuple_(*order) < _place(chosen.page_token))
    rows = connection.execute(query).all()
    found = [
        Found(Entry.FromString(entry), label and Entry.FromString(label).label.label, bool(signal))
        for entry, label, signal, *_ in rows[:size]
    ]
    return found, json.dumps(list(rows[size - 1][3:])) if len(rows) > size else ""


def _conditions(table: sa.Table, chosen: Filter) -> list[sa.ColumnElement[bool]]:
    if table is ACTIONS and (chosen.part or chosen.tool or chosen.labelled or chosen.recorded):
        raise MisuseError("Actions have no part, tool, label or recording to filter by.")
    texts = {"machine": chosen.machine, "part": chosen.part, "tool": chosen.tool}
    texts["subject" if table is ACTIONS else "id"] = chosen.event_id
    others = [
        (chosen.since_ns, table.c.time_ns >= chosen.since_ns),
        (chosen.until_ns, table.c.time_ns < chosen.until_ns),
        (chosen.labelled, LABELS.c.id.is_not(None)),
        (chosen.recorded, RECORDINGS.c.id.is_not(None)),
    ]
    matches = [table.c[name] == storable(text) for name, text in texts.items() if text]
    return matches + [condition for given, condition in others if given]


def _place(token: str) -> tuple[int, str, str]:
    try:
        match json.loads(token):
            case [int(time_ns), str(machine), str(key)] if abs(time_ns) < 2**63:
                return time_ns, storable(machine), storable(key)
    except ValueError:
        pass
    raise MisuseError("The page_token is not one that the gateway gave.")


def one(connection: sa.Connection, table: sa.Table, machine: str, key: str) -> Entry | None:
    query = sa.select(table.c.entry).where(table.c.machine == machine, table.c.id == storable(key))
    data = connection.scalar(query)
    return Entry.FromString(data) if data else None


def has(connection: sa.Connection, table: sa.Table, machine: str, key: str) -> bool:
    query = sa.select(table.c.id).where(table.c.machine == machine, table.c.id == storable(key))
    return connection.scalar(query) is not None


def facts_of_others(connection: sa.Connection, since_ns: int, writer: str) -> list[Entry]:
    query = sa.select(FACTS.c.entry).where(FACTS.c.written_ns >= since_ns, FACTS.c.writer != writer)
    return [Entry.FromString(data) for data in connection.scalars(query)]
