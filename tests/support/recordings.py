"""Recordings and data sets for tests."""

import asyncio
import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cutwatch.recordings.column import Column
from cutwatch.recordings.formats.hdf5 import Writer
from cutwatch.recordings.recording import Recording, Signal
from cutwatch.runtime.profile import Channel
from cutwatch.training.offline import OfflineStream


def recording_of(channels, rate_hz=1000):
    return Recording(Path("signal"), [Signal(n, Column(x), rate_hz) for n, x in channels.items()])


def values_of(recording):
    return {s.name: s.values.read(0, len(s.values)) for s in recording.signals}


def judged_offline(profile, recording):
    outputs = []
    asyncio.run(OfflineStream(profile).run(recording, outputs.append))
    return SimpleNamespace(
        decisions=[o.decision for o in outputs if o.HasField("decision")],
        reports=[o.cut_report for o in outputs if o.HasField("cut_report")],
        alarms=[o.alarm for o in outputs if o.HasField("alarm")],
    )


def write_mixed(path, rates, channels):
    writer = Writer(path, [Channel(name=n, rate_hz=rates[n]) for n in channels], simulated=False)
    writer.append({name: np.asarray(values, np.float32) for name, values in channels.items()})
    writer.close()


def read_rows(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(sheet, rows):
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
