"""Which recordings are bad, and when."""

import math

import numpy as np

from cutwatch.recordings.datasets import BAD, GOOD, LABEL, Entry
from cutwatch.runtime.bundles import AnomalyManifest
from cutwatch.training.job import TrainingError
from cutwatch.training.pools import Pool, drawn
from cutwatch.training.scan import CLIPPED, Indexes, Scan

CLASSES = (GOOD, BAD)


def is_bad(entry: Entry) -> bool:
    labels = [(row, row.cells[LABEL]) for row in entry.rows if row.cells.get(LABEL)]
    for row, label in labels:
        if label.casefold() not in CLASSES:
            raise TrainingError(f'{row.where}: label is "{label}"; it must be good or bad.')
    if len({label.casefold() for _, label in labels}) > 1:
        raise TrainingError(f"{entry.name} is labelled both good and bad; give it one label.")
    return labels[0][1].casefold() == BAD


def classes_at(entry: Entry, times_s: np.ndarray) -> Indexes:
    """The recording's label, but bad only within the fault's times if the sheet has them."""
    start_s = entry.rows[0].optional_number("fault_start_s") or 0
    end_s = entry.rows[0].optional_number("fault_end_s") or math.inf
    return np.asarray(is_bad(entry) & (times_s >= start_s) & (times_s < end_s), np.int64)


def labelled_windows(
    scan: Scan, entry: Entry, index: int, manifest: AnomalyManifest, most: int
) -> Pool:
    inputs, windowing = manifest.inputs, manifest.windowing
    sound = scan.sound(inputs, windowing, [CLIPPED])  # a fault may well clip the sensor
    numbers = drawn(np.arange(len(sound)), most, seed=index)
    rate_hz = scan.track(inputs[0]).channel.rate_hz
    middles_s = (numbers * windowing.step + windowing.window / 2) / rate_hz
    recordings = np.full(len(numbers), index)
    return Pool(
        windows=scan.windows(inputs, windowing, numbers),
        classes=classes_at(entry, middles_s),
        sound=sound[numbers],
        recordings=recordings,
        units=recordings,
        seconds=middles_s.astype(np.int64),
    )
