"""From the times of samples to a rate, gaps, and samples on an even grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cutwatch.recordings.column import BLOCK_SAMPLES, Column
from cutwatch.recordings.errors import FormatError

Times = NDArray[np.float64]

GAP_STEPS = 10
MAX_GAPS = 10_000
MAX_MADE_SAMPLES = 2**27  # of one channel, by filling gaps or resampling
EVEN_ERROR = 0.05  # of a step
# Rows that share their time this often were stamped in packets, so the times cannot place them.
PACKET_SHARE = 0.2
MAX_RATE_ERROR = 0.02
IRREGULAR_RATE_ERROR = 0.005


def roundest(rate_hz: float, relative_error: float) -> float:
    """The value with the fewest digits that a measured rate allows."""
    candidates = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 8))
    return next(r for r in candidates if abs(r / rate_hz - 1) <= max(relative_error, 2e-6))


def check_made(samples: float) -> None:
    if samples > MAX_MADE_SAMPLES:
        raise FormatError(
            f"its times span over {MAX_MADE_SAMPLES} samples; check the clock, or split the file"
        )


@dataclass(frozen=True)
class Irregular:
    """Samples at times of their own, which can be put on any grid."""

    times: Column
    values: Column
    gap: float = math.inf
    """A longer step is left missing."""
    held: bool = False
    unit_s: float = 1

    def resampled(self, rate_hz: float) -> Column:
        step, out = 1 / (rate_hz * self.unit_s), Column()
        (origin,), (last,) = (self.times.read(i, i + 1) for i in (0, len(self.times) - 1))
        check_made((last - origin) / step - len(self.times))
        for start, times in self.times.blocks(overlap=1):
            # In steps, rounded so that a time on the grid is not taken to lie beside it.
            places = np.round((times - origin) / step, 4)
            values = self.values.read(start, start + len(times))
            ends_in_gap = np.append(np.diff(times) > self.gap, False)
            while (stop := min(len(out) + BLOCK_SAMPLES, int(places[-1]) + 1)) > len(out):
                grid = np.arange(len(out), stop)
                before = np.searchsorted(places, grid, "right") - 1
                made = values[before] if self.held else np.interp(grid, places, values)
                made[ends_in_gap[before] & (grid > places[before])] = np.nan
                out.append(made)
        return out


class Clock:
    """A column of two or more times. A run is a stretch of rows between gaps."""

    def __init__(self, name: str, times: Column, unit_s: float | None) -> None:
        self._name, self._times, self._unit_s = name, times, unit_s
        share = max(1, BLOCK_SAMPLES**2 // len(times))
        self._sample = np.concatenate([steps[:share] for _, _, steps in self._blocks()])
        if not self._sample.any():
            raise FormatError(f"the times in {name} never rise; remove that column")
        self._tick = float(np.median(self._sample[self._sample > 0]))
        self._gap = GAP_STEPS * self._tick
        self._sample = self._sample[self._sample <= self._gap]
        self._starts = np.array([0, *self._rows_after_gaps()])
        self._stops = np.append(self._starts[1:], len(times))
        self._first = np.array([times.read(row, row + 1)[0] for row in self._starts])
        self._last = np.array([times.read(row - 1, row)[0] for row in self._stops])
        self._span = float((self._last - self._first).sum())
        self._step = self._span / (len(times) - len(self._starts))

    def _blocks(self) -> Iterator[tuple[int, Times, Times]]:
        for start, times in self._times.blocks(overlap=1):
            if not (finite := np.isfinite(times)).all():
                row = start + finite.argmin() + 1
                raise FormatError(f"{self._name} has no time in data row {row}")
            if ((steps := np.diff(times)) < 0).any():
                row = start + np.argmax(steps < 0) + 2
                raise FormatError(f"{self._name} goes back in data row {row}; sort or split it")
            yield start, times, steps

    def _rows_after_gaps(self) -> list[int]:
        rows: list[int] = []
        for start, _, steps in self._blocks():
            rows += (start + 1 + np.flatnonzero(steps > self._gap)).tolist()
            if len(rows) > min(MAX_GAPS, 10 + len(self._times) / 200):
                raise FormatError(
                    f"{self._name} jumps {len(rows)} times, as if rows were stamped in bursts; "
                    "remove that column and give --rate"
                )
        return rows

    @cached_property
    def _error(self) -> float:
        """How far any time lies from an even grid."""
        worst = 0.0
        for start, times in self._times.blocks():
            rows = np.arange(start, start + len(times))
            run = np.searchsorted(self._starts, rows, "right") - 1
            grid = self._first[run] + (rows - self._starts[run]) * self._step
            worst = max(worst, float(np.abs(times - grid).max()))
        return worst

    @cached_property
    def _is_even(self) -> bool:
        """But for the rounding of the times to a last digit."""
        digit = float(np.ptp(self._sample))
        rounded = digit > 0 and abs(math.log10(digit) - round(math.log10(digit))) < 0.01
        return self._error <= max(EVEN_ERROR * self._step, 1.05 * digit * rounded)

    @cached_property
    def _resamples(self) -> bool:
        return not self._is_even and bool(np.mean(self._sample == 0) < PACKET_SHARE)

    @cached_property
    def _grid_rate(self) -> float:
        """For irregular times: the instrument's own rate if most steps keep it, else the mean."""
        usual = self._sample[np.abs(self._sample / self._tick - 1) < 0.1]
        step = float(usual.mean()) if len(usual) > 0.8 * len(self._sample) else self._step
        return roundest(1 / (step * (self._unit_s or 1)), IRREGULAR_RATE_ERROR)

    @cached_property
    def rate_hz(self) -> float | None:
        if self._unit_s is None:
            return None
        if self._resamples:
            return self._grid_rate
        error = 2 * self._error * len(self._starts) / self._span
        if not self._is_even or error > MAX_RATE_ERROR:
            return None
        return roundest(1 / (self._step * self._unit_s), error)

    def irregular(self, values: Column) -> Irregular | None:
        if self._resamples and self._unit_s:
            return Irregular(self._times, values, self._gap, unit_s=self._unit_s)
        return None

    def placed(self, values: Column) -> Column:
        """The samples on an even grid, with NaN in the gaps."""
        if self._resamples:
            source = Irregular(self._times, values, self._gap, unit_s=self._unit_s or 1)
            return source.resampled(self._grid_rate)
        if len(self._starts) == 1:
            return values
        places = np.round((self._first - self._first[0]) / self._step)
        check_made(places[-1] - self._starts[-1])
        out = Column()
        for place, start, stop in zip(places, self._starts, self._stops, strict=True):
            out.pad_to(int(place))
            for row in range(start, stop, BLOCK_SAMPLES):
                out.append(values.read(row, min(stop, row + BLOCK_SAMPLES)))
        return out

    @property
    def notes(self) -> list[str]:
        scale, unit = (self._unit_s, " s") if self._unit_s else (1, "")
        notes = []
        if self._unit_s is None:
            notes.append(f"{self._name} counts in no stated unit, so it gives no rate.")
        elif self.rate_hz is None:
            notes.append(f"The times in {self._name} are too coarse to give a rate.")
        if self._resamples:
            low, high = scale * self._sample.min(), scale * self._sample.max()
            notes.append(f"Resampled, since the times are {low:.3g} to {high:.3g}{unit} apart.")
        if gaps := (self._first[1:] - self._last[:-1]).tolist():
            notes.append(
                f"Gaps kept as missing: {len(gaps)}, of up to {scale * max(gaps):g}{unit}."
            )
        return notes
