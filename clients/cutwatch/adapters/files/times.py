"""Finds lost rows by a column of times, or of a counter."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.counter import skipped_between
from cutwatch.adapters.troubles import WiringError
from cutwatch.client.packing import Samples

UNITS_S = (1, 1e-3, 1e-6, 1e-9)


class Times:
    def __init__(self, source: BlockInput) -> None:
        self._source, self._is_counter = source, bool(source.settings.counter)
        self._unit_s: float | None = None
        self._latest = math.nan

    def take(self, rows: Samples, clock: NDArray[np.float64] | Sequence[str]) -> None:
        """Hands on each run of rows that follow one another."""
        if not isinstance(clock, np.ndarray):
            clock, self._unit_s = _seconds(clock), 1
        source, is_dated = self._source, np.isfinite(clock)
        rows[~is_dated] = np.nan
        if self._is_counter:
            rows, clock = rows[is_dated], clock[is_dated]
        if not (len(rows) and source.rate_hz):
            return source.take(rows)
        clock = np.where(np.isfinite(clock), clock, np.nan)
        steps, self._latest = np.diff(clock, prepend=self._latest), clock[-1]
        period_s = 1 / source.rate_hz
        if self._is_counter:
            jumps = steps - 1
        else:
            jumps = np.nan_to_num(skipped_between(steps * self._unit_of(steps, period_s), period_s))
        for start, end in pairwise(sorted({0, *np.flatnonzero(jumps).tolist(), len(rows)})):
            counter = int(clock[start]) if self._is_counter else None
            source.take(rows[start:end], counter, 0 if self._is_counter else jumps[start])
        return None

    def _unit_of(self, steps: NDArray[np.float64], period_s: float) -> float:
        """The power of a thousand at which the rows come at about the profile's rate."""
        if self._unit_s is None and (steps > 0).any():
            step = np.nanmean(np.clip(steps, 0, np.median(steps[steps > 0])))
            self._unit_s = min(UNITS_S, key=lambda unit: abs(math.log(step * unit / period_s)))
        return self._unit_s or 1


def _seconds(cells: Sequence[str]) -> NDArray[np.float64]:
    def seconds(cell: str) -> float:
        dated = cell if "-" in cell[:5] else f"2000-01-01T{cell}"
        try:
            return datetime.fromisoformat(dated).timestamp()
        except ValueError:
            return math.nan

    if np.isnan(times := np.array([*map(seconds, cells)])).all() and any(cells):
        raise WiringError(
            f"the time {max(cells)!r} is not ISO 8601; say `time: false` to do without"
        )
    return times
