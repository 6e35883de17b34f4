"""Reads a recording by its file's suffix, and gives its channels their rate."""

import logging
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from cutwatch.recordings import units
from cutwatch.recordings.clock import Clock
from cutwatch.recordings.errors import FormatError, RecordingError
from cutwatch.recordings.headings import check_width
from cutwatch.recordings.recording import Recording, Signal, key_of

log = logging.getLogger(__name__)

# Modules of `formats`, imported when needed: their libraries take a second to load.
READERS = {
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".parquet": "parquet",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".npy": "npy",
    ".mat": "matlab",
    ".tdms": "tdms",
    ".lvm": "lvm",
    ".wav": "wav",
    ".shdr": "shdr",
    ".xml": "devices",
}
# Unix time of this size or more is in this unit.
EPOCH_UNITS = ((1e17, "ns"), (1e14, "us"), (1e11, "ms"), (1e8, "s"))


def split_record(path: Path) -> tuple[Path, int | None]:
    """`cuts.mat#2` is the second record of a struct array."""
    name, _, number = path.name.rpartition("#")
    if name.lower().endswith(".mat") and number.isdecimal():
        return path.with_name(name), int(number)
    return path, None


def read_recording(path: Path) -> Recording:
    file, _ = split_record(path)
    if not file.is_file():
        raise RecordingError(f"There is no file {file}.")
    if (reader := READERS.get(file.suffix.lower())) is None:
        raise RecordingError(f"{path} is of no known type; use one of {', '.join(READERS)}.")
    read = import_module(f"cutwatch.recordings.formats.{reader}").read
    try:
        recording = _timed(read(path))
    except UnicodeDecodeError as error:
        raise RecordingError(f"Cannot read {path}: it is not UTF-8; save it as that.") from error
    except Exception as error:  # each library has errors of its own for a damaged file
        log.debug("Cannot read %s", path, exc_info=True)
        cause = " ".join(str(error).split())[:300].rstrip(".") or "it is damaged"
        raise RecordingError(f"Cannot read {path}: {cause}.") from error
    keys = [key_of(signal.name) for signal in recording.signals]
    for signal, key in zip(recording.signals, keys, strict=True):
        if keys.count(key) > 1:
            raise RecordingError(f"{path} has two columns named {signal.name}; rename one.")
    return recording


def _timed(recording: Recording) -> Recording:
    """A clock times the channels after it. The first one also times those before it."""
    check_width(len(recording.signals))
    found = [_unless_temperature(signal) for signal in recording.signals]
    times = next((signal for signal in found if signal.is_clock), None)
    signals: list[Signal] = []
    notes, clocks = list(recording.notes), {}
    for signal in found:
        if signal.is_clock:
            # Of two clocks side by side, such as seconds and a time of day, the first counts.
            times = signal if signals or times is None else times
        elif times and len(times.values) == len(signal.values) > 1:
            if times.values not in clocks:
                clocks[times.values] = Clock(times.name, times.values, _unit_s(times))
                notes += clocks[times.values].notes
            signals.append(_on_clock(signal, clocks[times.values]))
        else:
            signals.append(signal)
    if not signals:
        raise FormatError("it has no column of numbers")
    return replace(recording, signals=signals, notes=list(dict.fromkeys(notes)))


def _on_clock(signal: Signal, clock: Clock) -> Signal:
    values, source = clock.placed(signal.values), clock.irregular(signal.values)
    stated = signal.rate_hz
    rate_hz = stated if stated and not source else clock.rate_hz
    if stated and clock.rate_hz and not signal.has_rate(clock.rate_hz, 0.01):
        raise FormatError(f"it states {stated:g} Hz, but its times give {clock.rate_hz:g} Hz")
    return replace(signal, values=values, rate_hz=rate_hz, source=source)


def _unless_temperature(signal: Signal) -> Signal:
    if signal.is_clock and signal.name in ("t", "T"):
        steps = np.diff(_start_of(signal))
        if 4 * np.count_nonzero(steps < 0) > np.count_nonzero(steps) or not steps.any():
            return replace(signal, is_clock=False)
    return signal


def _start_of(signal: Signal) -> np.ndarray:
    return signal.values.read(0, min(len(signal.values), 10_000))


def _unit_s(times: Signal) -> float | None:
    """With no unit, fractions are seconds. Whole numbers say nothing, unless they are Unix time."""
    if units.plain(times.unit) in units.SECONDS:
        return units.SECONDS[units.plain(times.unit)]
    start = _start_of(times)
    for size, unit in EPOCH_UNITS:
        if start[0] >= size:
            return units.SECONDS[unit]
    return 1 if (start != np.round(start)).any() else None
