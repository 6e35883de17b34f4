"""Turns the alarms and cuts that people have labelled into a data set."""

import json
from pathlib import Path

from cutwatch.client.floor import signals_of
from cutwatch.client.sheets import (
    MEASUREMENTS,
    Row,
    csv_file,
    measurements_of,
    time_text,
    where_and_when,
)
from cutwatch.common.settings import ConfigError, validated
from cutwatch.recordings.datasets import BAD, GOOD, LABEL, LABELS
from cutwatch.recordings.formats.hdf5 import Writer
from cutwatch.runtime.profile import Signals
from cutwatch.training.recorder import as_sent, write_profile
from cutwatch.v1 import floor_pb2 as pb

COLUMNS = [
    *("file", "machine", "time", "program", "operation", "part", "tool"),
    *(LABEL, "fault_start_s", "fault_end_s", *MEASUREMENTS, "labelled_by", "note", "id"),
]
LABEL_OF = {pb.FINDING_TRUE_FAULT: BAD, pb.FINDING_FALSE_ALARM: GOOD}


class LabelledSet:
    """Give it the newest event first, since its profile becomes the data set's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._signals: Signals | None = None
        self.rows: list[Row] = []

    def add(self, event: pb.StoredAlarm | pb.StoredCut, recording: pb.Recording) -> None:
        signals = self._signals_for(recording)
        name = f"events/{len(self.rows) + 1:05}.h5"
        calibrated = signals_of(recording)
        writer = Writer(self._folder / name, signals.channels, signals.simulated)
        writer.append({c.name: as_sent(calibrated[c.name], c) for c in signals.channels})
        writer.close()
        label = event.label
        own = (
            _alarm_cells(event, recording)
            if isinstance(event, pb.StoredAlarm)
            else _cut_cells(event)
        )
        cells = {"file": name, LABEL: LABEL_OF.get(label.finding, ""), "id": recording.event_id}
        cells |= {"labelled_by": label.by.user, "note": label.by.note}
        self.rows.append(own | measurements_of(label) | cells)

    def finish(self) -> None:
        rows = sorted(self.rows, key=lambda row: str(row["time"]))
        (self._folder / LABELS).write_bytes(csv_file(COLUMNS, rows))

    def _signals_for(self, recording: pb.Recording) -> Signals:
        own = validated(Signals, json.loads(recording.signals_json), recording.event_id)
        if self._signals is None:
            self._signals = own
            (self._folder / "events").mkdir()
            write_profile(self._folder, own)
        if _kind_of(own) != _kind_of(self._signals):
            raise ConfigError(
                f"{recording.event_id} has other channels or another segmentation than the newest "
                "event; choose among them with --machine or --since."
            )
        return self._signals


def _kind_of(signals: Signals) -> object:
    channels = {(channel.name, channel.rate_hz, channel.unit) for channel in signals.channels}
    return channels, signals.simulated, signals.segmentation.rule


def _cut_cells(cut: pb.StoredCut) -> Row:
    """Wear is scored by tool, so each edge of each machine counts as one."""
    report, since_ns = cut.report, cut.report.tool_replaced_time_ns
    edge = f" since {time_text(since_ns)}" if since_ns else ""
    tool = f"{report.machine} {report.context.tool or 'tool'}{edge}"
    return where_and_when(report, report.end_time_ns) | {"tool": tool}


def _alarm_cells(stored: pb.StoredAlarm, recording: pb.Recording) -> Row:
    """The signal before and after a fault is not bad."""
    row = where_and_when(stored.alarm, stored.alarm.raised_time_ns)
    if stored.label.finding == pb.FINDING_TRUE_FAULT:
        row["fault_start_s"] = round(recording.evidence_from_s, 3)
        row["fault_end_s"] = round(recording.evidence_until_s, 3)
    return row
