"""The schema as the newest migration leaves it, and the row that each entry becomes.

A row's `entry` is all of it, in protobuf. The other columns are for queries, also a user's own.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from cutwatch.client.outputs import name_of
from cutwatch.store.ids import id_of
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.floor_pb2 import ActionKind, Label
from cutwatch.v1.store_pb2 import Entry

SCHEMA = MetaData()


def _table(name: str, *indexes: str, **columns: Any) -> Table:
    return Table(
        name,
        SCHEMA,
        Column("machine", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("revised_ns", BigInteger, nullable=False),
        *(Column(column, kind) for column, kind in columns.items()),
        Column("entry", LargeBinary, nullable=False),  # last, so that SQLite can skip it
        *(Index(f"{name}_by_{index.split()[0]}", *index.split()) for index in indexes),
    )


BY_TIME = ("revised_ns", "time_ns", "machine time_ns")
WORK = {"time_ns": BigInteger, "part": Text, "operation": Text, "tool": Text}

CUTS = _table("cuts", *BY_TIME, "part time_ns", **WORK, status=Text, vb_mm=Double)
ALARMS = _table("alarms", *BY_TIME, "part time_ns", **WORK, kind=Text, state=Text)
ACTIONS = _table(
    "actions", *BY_TIME, "subject", time_ns=BigInteger, kind=Text, subject=Text, user_name=Text
)
LABELS = _table("labels", is_set=Boolean)
FACTS = _table("facts", "written_ns", written_ns=BigInteger, writer=Text)
RECORDINGS = _table("recordings", of_alarm=Boolean, size=BigInteger)

REVISIONS = Table(
    "revisions",
    SCHEMA,
    Column("revision", Text, primary_key=True),
    Column("works_with", Text, nullable=False),
)
"""For each migration, the oldest revision whose release can still use the schema after it."""

BY_KIND = {
    "cut": CUTS,
    "alarm": ALARMS,
    "action": ACTIONS,
    "label": LABELS,
    "fact": FACTS,
    "recording": RECORDINGS,
}
# A stream that resumes makes these again. As for its client, the first one holds.
WRITTEN_ONCE = (CUTS, ACTIONS, RECORDINGS)


def table_of(entry: Entry) -> Table:
    return BY_KIND[str(entry.WhichOneof("kind"))]


def is_set(label: Label) -> bool:
    """A note alone says nothing that a model could learn."""
    return any(field.name != "by" for field, _ in label.ListFields())


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL in text."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def row_of(entry: Entry, data: bytes) -> dict[str, Any]:
    row = {"machine": entry.machine, "id": id_of(entry), **_own_columns(entry, len(data))}
    row = {name: storable(v) if isinstance(v, str) else v for name, v in row.items()}
    return row | {"revised_ns": entry.revised_ns, "entry": data}


def _own_columns(entry: Entry, size: int) -> dict[str, Any]:
    cut, alarm, action = entry.cut, entry.alarm, entry.action
    match entry.WhichOneof("kind"):
        case "cut":
            vb_mm = round(cut.wear.vb_mm, 4) if cut.HasField("wear") else None
            return _work(cut, cut.end_time_ns) | {
                "status": name_of(pb.Status, cut.status),
                "vb_mm": vb_mm,
            }
        case "alarm":
            return _work(alarm, alarm.raised_time_ns) | {
                "kind": name_of(pb.AlarmKind, alarm.kind),
                "state": name_of(pb.AlarmState, alarm.state),
            }
        case "action":
            return {
                "time_ns": action.by.time_ns,
                "kind": name_of(ActionKind, action.kind),
                "subject": action.subject,
                "user_name": action.by.user,
            }
        case "label":
            return {"is_set": is_set(entry.label.label)}
        case "recording":
            return {"of_alarm": bool(entry.recording.scores), "size": size}
    return {}


def _work(event: pb.CutReport | pb.Alarm, time_ns: int) -> dict[str, Any]:
    context = event.context
    return {
        "time_ns": time_ns,
        "part": context.part,
        "operation": context.operation,
        "tool": context.tool,
    }
