"""Labels an alarm or a cut, and has the store keep its signal."""

from dataclasses import dataclass
from typing import Self

import grpc
import sqlalchemy as sa

from cutwatch.client.outputs import name_of
from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.machines import Machine
from cutwatch.runtime.keeping import MB, Keeping
from cutwatch.store import reading, retention, tables
from cutwatch.v1 import floor_pb2 as floor
from cutwatch.v1.decision_pb2 import ALARM_KIND_ANOMALY, Signature
from cutwatch.v1.store_pb2 import Entry, EventLabel

# Wide enough for any real part, and narrow enough to catch a wrong unit.
RANGES = {"vb_mm": (0, 5), "ra_um": (0, 100), "rz_um": (0, 1000), "diameter_um": (-1e4, 1e4)}


@dataclass(frozen=True)
class Stored:
    event: Entry | None
    label: Entry | None
    recorded: bool
    labelled_bytes: int

    @classmethod
    def read(cls, connection: sa.Connection, *key: str) -> Self:
        return cls(
            reading.one(connection, tables.CUTS, *key)
            or reading.one(connection, tables.ALARMS, *key),
            reading.one(connection, tables.LABELS, *key),
            reading.has(connection, tables.RECORDINGS, *key),
            retention.recorded_bytes(connection, only_labelled=True),
        )


async def set_label(
    machine: Machine, event_id: str, label: floor.Label, by: Signature, keeping: Keeping
) -> floor.SetLabelResponse:
    measured = _checked_measurements(label)
    journal, logbook = machine.journal, machine.logbook
    stored = await journal.ask(lambda connection: Stored.read(connection, machine.name, event_id))
    if stored.event is None:
        text = f"The store has no alarm or cut {event_id} of {machine.name}."
        raise StreamError(text, grpc.StatusCode.NOT_FOUND)
    if measured and not stored.event.HasField("cut"):
        raise StreamError(f"{event_id} is an alarm; enter {', '.join(measured)} for a cut.")
    label.by.CopyFrom(by)
    alarm, earlier = stored.event.alarm, stored.label or Entry()
    is_true = alarm.kind == ALARM_KIND_ANOMALY and label.finding == floor.FINDING_TRUE_FAULT
    new = EventLabel(event_id=event_id, label=label, true_faults=alarm.occurrences * is_true)
    logbook.observed.excuse(alarm.waiting_since_ns, new.true_faults - earlier.label.true_faults)
    logbook.facts.save(max(by.time_ns, earlier.revised_ns + 1), label=new)
    logbook.note(floor.ACTION_KIND_LABELLED, event_id, by, _in_words(label, measured))
    recorded = stored.recorded
    if tables.is_set(label) and not recorded:
        recording = await journal.recent(machine.name, event_id)
        room_bytes = keeping.recordings_mb * MB - stored.labelled_bytes
        if recorded := bool(recording and recording.ByteSize() < room_bytes):
            logbook.facts.save(by.time_ns, recording=recording)
    return floor.SetLabelResponse(label=label, recorded=recorded)


def _checked_measurements(label: floor.Label) -> dict[str, float]:
    if label.finding not in floor.Finding.values():
        raise StreamError("The finding must be TRUE_FAULT or FALSE_ALARM, or be left out.")
    measured = {field.name: value for field, value in label.ListFields() if field.name in RANGES}
    for name, value in measured.items():
        low, high = RANGES[name]
        if not low <= value <= high:
            raise StreamError(f"{name} is {value:g}, outside {low:g} to {high:g}; check its unit.")
    return measured


def _in_words(label: floor.Label, measured: dict[str, float]) -> str:
    finding = name_of(floor.Finding, label.finding).lower().replace("_", " ")
    words = [finding] * bool(label.finding) + [f"{n} {value:g}" for n, value in measured.items()]
    return ", ".join(words) or "taken back"
