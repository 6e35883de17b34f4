"""Logs of an MTConnect adapter: lines of `time|name|value|name|value`, sent on change."""

import math
from datetime import datetime
from pathlib import Path

import numpy as np

from cutwatch.recordings.clock import Irregular, check_made
from cutwatch.recordings.column import Column
from cutwatch.recordings.delimited import is_number
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.shdr_lines import UNAVAILABLE, items_in, time_of
from cutwatch.recordings.headings import check_width
from cutwatch.recordings.recording import Recording, Signal

HELD_RATE_HZ = 10
# A log in which nothing at all changes for this long was most likely not being written.
SILENCE_S = 600
# A time series is stamped when it is sent, which wavers by less than this.
MAX_JITTER_S = 0.5
BUFFERED_CHANGES = 2**14


class _Held:
    """One data item's changes."""

    def __init__(self) -> None:
        self.latest, self.numbers, self.words = math.nan, 0, 0
        self._changes = [(0.0, math.nan)]
        self._times, self._values = Column(dtype=np.float64), Column()

    def take(self, time_s: float, text: str) -> None:
        number = is_number(text) and "," not in text
        self.numbers += number
        self.words += not number and text != UNAVAILABLE
        self.latest = float(text) if number else math.nan
        self.set(time_s, self.latest)

    def set(self, time_s: float, value: float) -> None:
        self._changes.append((time_s, value))
        if len(self._changes) >= BUFFERED_CHANGES:
            self._flush()

    def _flush(self) -> None:
        self._times.append([time_s for time_s, _ in self._changes])
        self._values.append([value for _, value in self._changes])
        self._changes.clear()

    def signal(self, name: str, end_s: float) -> Signal:
        self.set(end_s, self.latest)
        self._flush()
        source = Irregular(self._times, self._values, held=True)
        return Signal(name, source.resampled(HELD_RATE_HZ), HELD_RATE_HZ, source=source)


class _Log:
    def __init__(self) -> None:
        self.held: dict[str, _Held] = {}
        self.series: dict[str, Signal] = {}
        self.now_s, self.silences = 0.0, 0
        self._origin: datetime | None = None

    def take(self, line: str) -> None:
        """Raises ValueError for a broken line."""
        stamp, *fields = line.split("|")
        items = list(items_in(fields))
        self._advance(time_of(stamp))
        for name, values in items:
            if len(values) == 1:
                (self.held.get(name) or self.held.setdefault(name, _Held())).take(
                    self.now_s, *values
                )
            elif len(values) == 3:
                self._extend(name, float(values[1] or 0), np.array(values[2].split(), np.float32))

    def _advance(self, time: datetime) -> None:
        self._origin = self._origin or time
        time_s = (time - self._origin).total_seconds()
        check_made(time_s * HELD_RATE_HZ)
        if time_s < self.now_s - SILENCE_S:
            raise FormatError(f"its time goes back at {time.isoformat()}; split the file there")
        if time_s > self.now_s + SILENCE_S:
            self.silences += 1
            for item in self.held.values():
                item.set(self.now_s + 1 / HELD_RATE_HZ, math.nan)
                item.set(time_s, item.latest)
        self.now_s = max(self.now_s, time_s)

    def _extend(self, name: str, rate_hz: float, values: np.ndarray) -> None:
        if name not in self.series:
            self.series[name] = Signal(name, Column(), rate_hz or None)
        signal = self.series[name]
        if rate_hz and not signal.has_rate(rate_hz):
            raise FormatError(f"the rate of {name} changes to {rate_hz:g} Hz; split the file there")
        start = round(self.now_s * rate_hz) - len(values)
        if (missing := start - len(signal.values)) > MAX_JITTER_S * rate_hz:
            check_made(missing)
            signal.values.pad_to(start)
        signal.values.append(values)


def read(path: Path) -> Recording:
    log, broken = _Log(), 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if line.strip() and not line.startswith("*"):
                try:
                    log.take(line.strip())
                except ValueError:
                    broken += 1
    numeric = {name: item for name, item in log.held.items() if item.numbers > item.words}
    check_width(len(numeric) + len(log.series))
    words = [name for name in log.held if name not in numeric and name not in log.series]
    notes = {
        "Values come on change, and are held between changes.": numeric,
        f"Silences of over {SILENCE_S} s, kept as gaps: {log.silences}.": log.silences,
        f"Left out as text, or never available: {', '.join(words)}.": words,
        f"Broken lines skipped: {broken}.": broken,
    }
    held = [item.signal(name, log.now_s) for name, item in numeric.items()]
    signals = [*log.series.values(), *held]
    return Recording(path, signals, [note for note, applies in notes.items() if applies])
