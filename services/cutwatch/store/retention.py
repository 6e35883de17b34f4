"""Keeps the store within its age and its quota. What a person has labelled is never removed."""

import sqlalchemy as sa

from cutwatch.store.reading import same_event
from cutwatch.store.tables import ACTIONS, ALARMS, CUTS, LABELS, RECORDINGS

ROWS_AT_ONCE = 2000  # so that no other write waits long


def _is_labelled(table: sa.Table) -> sa.ColumnElement[bool]:
    return sa.exists().where(same_event(table, LABELS), LABELS.c.is_set)


def remove_older(connection: sa.Connection, before_ns: int) -> bool:
    """By the gateway's clock, since a machine's may be wrong. True if more may be left."""
    removed = 0
    for table in (CUTS, ALARMS, ACTIONS, RECORDINGS):
        key = (table.c.machine, table.c.id)
        old = sa.select(*key).where(table.c.revised_ns < before_ns, ~_is_labelled(table))
        if table is ALARMS:
            old = old.where(ALARMS.c.state == "CLEARED")
        chosen = sa.tuple_(*key).in_(old.limit(ROWS_AT_ONCE).correlate(None))
        removed = max(removed, connection.execute(table.delete().where(chosen)).rowcount)
    return removed == ROWS_AT_ONCE


def recorded_bytes(connection: sa.Connection, only_labelled: bool = False) -> int:
    query = sa.select(sa.func.sum(RECORDINGS.c.size))
    query = query.where(_is_labelled(RECORDINGS)) if only_labelled else query
    return int(connection.scalar(query) or 0)


def keep_quota(connection: sa.Connection, quota_bytes: int) -> None:
    """Unclear cuts go before alarms, and the oldest first."""
    excess = recorded_bytes(connection) - quota_bytes
    if excess <= 0:
        return
    columns = RECORDINGS.c
    spare = sa.select(columns.machine, columns.id, columns.size).where(~_is_labelled(RECORDINGS))
    spare = spare.order_by(columns.of_alarm, columns.revised_ns).limit(ROWS_AT_ONCE)
    for machine, key, size in connection.execute(spare).all():
        connection.execute(RECORDINGS.delete().where(columns.machine == machine, columns.id == key))
        if (excess := excess - size) <= 0:
            return
