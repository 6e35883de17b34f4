"""What a column's name says about it."""

import re

import numpy as np
from numpy.typing import NDArray

from cutwatch.recordings import units
from cutwatch.recordings.column import Column
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.recording import Signal

MAX_CHANNELS = 256
RATE_NAMES = ("rate_hz", "fs", "sample_rate", "sampling_rate", "samplerate")
_TIME = re.compile(r"(?:t|time|timestamp|elapsed|zeit|x_value)(?:[ _](\w+))?|(seconds)", re.I)
_ROW_NUMBER = re.compile(r"|index|unnamed: 0|__index_level_0__|sample|row", re.I)
# Fewer rows than this can rise evenly by chance.
MIN_RAMP_ROWS = 16


def clock_unit(name: str) -> str | None:
    """The unit that a time column's name gives, which may be none. None if it is no such name."""
    match = _TIME.fullmatch(name)
    suffix = match and units.plain(match[1] or match[2] or "")
    return suffix if suffix == "" or suffix in units.SECONDS else None


def new_signal(name: str, unit: str = "", rate_hz: float | None = None) -> Signal:
    """With no samples yet. Times need more digits than samples do."""
    if (suffix := clock_unit(name)) is not None:
        return new_clock(name, unit or suffix)
    return Signal(name, Column(), rate_hz, unit)


def new_clock(name: str, unit: str = "s") -> Signal:
    return Signal(name, Column(dtype=np.float64), unit=unit, is_clock=True)


def is_row_number(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(name))


def check_width(columns: int) -> None:
    if columns > MAX_CHANNELS + 1:
        raise FormatError(f"it has {columns} columns, and the limit is {MAX_CHANNELS} channels")


def default_names(first_rows: NDArray[np.floating]) -> list[str]:
    """For columns that have none. If the first alone rises evenly, it is the time."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(first_rows.astype(np.float64), axis=0)
        ramps = np.asarray(((steps > 0) & (steps < 2 * steps[:1])).all(axis=0))
    timed = len(first_rows) >= MIN_RAMP_ROWS and bool(ramps[0] and not ramps.all())
    names = numbered_names(first_rows.shape[1] - timed)
    return ["time", *names] if timed else names


def numbered_names(count: int) -> list[str]:
    """Three unnamed columns are nearly always one accelerometer."""
    return ["x", "y", "z"] if count == 3 else [f"ch{number}" for number in range(1, count + 1)]
