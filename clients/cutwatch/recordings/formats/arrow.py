"""From a table's batches of rows to signals."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwatch.recordings.clock import GAP_STEPS
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.recording import Signal

TIME_OF_DAY = r"(?P<h>\d\d?):(?P<m>\d\d):(?P<s>\d\d(?:[.,]\d+)?)\s*(?P<half>[AaPp]?)"
DAY_S = 86_400


class _Seconds:
    """Reads timestamps as seconds since the first, which leaves float64 digits enough."""

    def __init__(self) -> None:
        self._origin_ns: int | None = None
        self._latest_s: list[float] = []

    def __call__(self, column: pa.Array) -> np.ndarray:
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return np.asarray(column.to_numpy(zero_copy_only=False))
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = pc.utf8_trim_whitespace(column)
            for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
                try:
                    return self(column.cast(kind))
                except pa.ArrowInvalid:
                    continue
            return self._times_of_day(column)
        unit = pa.duration("ns") if pa.types.is_duration(column.type) else pa.timestamp("ns")
        instants = column.cast(unit).cast(pa.int64())
        if self._origin_ns is None:
            self._origin_ns = instants[0].as_py() or 0
        seconds: np.ndarray = self(pc.subtract(instants, self._origin_ns)) / 1e9
        return seconds

    def _times_of_day(self, column: pa.Array) -> np.ndarray:
        """Dates that are not ISO 8601 are ambiguous, so midnight is found from the times alone."""
        parts = pc.extract_regex(column, TIME_OF_DAY)
        if parts.null_count:
            cell = column[pc.index(parts.is_null(), True).as_py()].as_py()
            raise FormatError(f'"{cell or ""}" is not a time')
        hours, minutes, seconds = (
            self(pc.replace_substring(parts.field(name), ",", ".").cast(pa.float64()))
            for name in "hms"
        )
        half = pc.utf8_lower(parts.field("half")).to_numpy(zero_copy_only=False)
        hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
        times = np.concatenate([self._latest_s, 3600 * hours + 60 * minutes + seconds])
        times = np.unwrap(times, period=DAY_S)[len(self._latest_s) :]
        self._latest_s = times[-1:].tolist()
        return times


def fill(signals: Mapping[int, Signal], batches: Iterable[pa.RecordBatch]) -> None:
    """`signals` says which columns to take, by their place."""
    readers = {place: _Seconds() for place in signals}
    for batch in batches:
        for place, signal in signals.items() if len(batch) else ():
            signal.values.append(readers[place](batch.column(place)))


def without_blank_rows(batches: Iterable[pa.RecordBatch], timed: bool) -> Iterable[pa.RecordBatch]:
    """With no clock to show a gap, a long run of empty rows between samples is kept as one."""
    blanks, started = 0, False
    for batch in batches:
        if not blanks and not all(column.null_count for column in batch.columns):
            started |= len(batch) > 0
            yield batch
            continue
        valid = [column.is_valid().to_numpy(zero_copy_only=False) for column in batch.columns]
        rows = np.flatnonzero(np.logical_or.reduce(valid))
        if not len(rows):
            blanks += len(batch)
            continue
        before = np.diff(rows, prepend=-1 - blanks) - 1
        before[0] *= started
        places = np.cumsum(1 + before * (before > GAP_STEPS) * (not timed)) - 1
        taken = np.full(places[-1] + 1, -1)
        taken[places] = rows
        yield batch.take(pa.array(taken, mask=taken < 0))
        blanks, started = len(batch) - 1 - int(rows[-1]), True
