"""History as CSV, in which a spreadsheet runs no one's text as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from cutwatch.client.outputs import name_of
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.floor_pb2 import Finding, Label, StoredAlarm, StoredCut

Cell = str | float
Row = dict[str, Cell]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MEASUREMENTS = ("vb_mm", "ra_um", "rz_um", "diameter_um")
FIRST_COLUMNS = ("time", "machine", "part", "program", "operation", "tool", "event", "status")


def csv_line(cells: Iterable[Cell]) -> str:
    """All text is quoted, since a spreadsheet may split at semicolons or tabs."""

    def inert(cell: Cell) -> Cell:
        is_risky = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
        return f"'{cell}" if is_risky else cell

    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, cells))
    return line.getvalue()


def csv_file(columns: Sequence[str], rows: Iterable[Row]) -> bytes:
    """In UTF-8, with the mark that Excel needs."""
    lines = (csv_line(row.get(name, "") for name in columns) for row in rows)
    return "".join([csv_line(columns), *lines]).encode("utf-8-sig")


def time_text(time_ns: int) -> str:
    return datetime.fromtimestamp(time_ns / 1e9, UTC).isoformat(" ", "milliseconds")


def history_csv(cuts: Sequence[StoredCut], alarms: Sequence[StoredAlarm] = ()) -> bytes:
    """Oldest first."""
    rows = sorted(
        [*map(_cut_row, cuts), *map(_alarm_row, alarms)], key=lambda row: str(row["time"])
    )
    names = (name for row in rows for name in row if name != "id")
    columns = [*dict.fromkeys([*FIRST_COLUMNS, *names]), "id"]
    return csv_file(columns, rows)


def where_and_when(event: pb.CutReport | pb.Alarm, time_ns: int) -> Row:
    work = {name: getattr(event.context, name) for name in FIRST_COLUMNS[2:6]}
    return {"time": time_text(time_ns), "machine": event.machine, **work}


def measurements_of(label: Label) -> Row:
    return {field.name: value for field, value in label.ListFields() if field.name in MEASUREMENTS}


def _cut_row(cut: StoredCut) -> Row:
    report = cut.report
    row = where_and_when(report, report.end_time_ns) | {
        "event": "cut" if report.final else "cut so far",
        "status": name_of(pb.Status, report.status),
        "reasons": "; ".join(reason.text for reason in report.reasons),
        "seconds": round((report.end_time_ns - report.start_time_ns) / 1e9, 3),
        **{f"predicted_{head.name}": head.label for head in report.quality.heads},
    }
    if report.HasField("wear"):
        row["predicted_vb_mm"] = round(report.wear.vb_mm, 3)
    if report.HasField("anomaly"):
        row["anomaly_score"] = round(report.anomaly.mean_score, 3)
    return (
        row | _label_cells(cut.label) | {"simulated": "yes" * report.simulated, "id": cut.event_id}
    )


def _alarm_row(stored: StoredAlarm) -> Row:
    alarm = stored.alarm
    kind = name_of(pb.AlarmKind, alarm.kind).lower().replace("_", " ")
    row = where_and_when(alarm, alarm.raised_time_ns) | {
        "event": "alarm" if alarm.kind == pb.ALARM_KIND_ANOMALY else f"{kind} warning",
        "status": name_of(pb.AlarmState, alarm.state),
        "reasons": alarm.reason.text,
        "acknowledged_by": alarm.acknowledged.user,
    }
    return (
        row
        | _label_cells(stored.label)
        | {"simulated": "yes" * alarm.simulated, "id": alarm.alarm_id}
    )


def _label_cells(label: Label) -> Row:
    cells = {f"measured_{name}": value for name, value in measurements_of(label).items()}
    if label.finding:
        cells["finding"] = name_of(Finding, label.finding).lower()
    return cells | ({"labelled_by": label.by.user, "note": label.by.note} if cells else {})
