"""Where blocks and values fall in a stream's time. No device's clock is relied on for it."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.hops import HopGrid
from cutwatch.client.packing import Samples

IN_STEP_S = 0.25  # arrivals waver by less than this
SETTLE_S, SETTLE_BLOCKS = 1, 3
CATCHING_UP = 0.1  # seconds a second
DRIFT = 0.005  # by this share, a device's clock may be slower than ours
MAX_CHANGES = 4096


class Timeline:
    """From seconds into a stream, to the adapter's monotonic clock."""

    def __init__(self, hop_s: float, patience_s: float) -> None:
        self.hop_s, self.patience_s = hop_s, patience_s
        self.has_begun, self.origin_s, self.begun_s = False, 0.0, 0.0

    def begin(self, origin_s: float, now_s: float) -> None:
        self.has_begun, self.origin_s, self.begun_s = True, origin_s, now_s

    def end_of(self, hop: int) -> float:
        return self.origin_s + (hop + 1) * self.hop_s

    def follow(self, lag_s: float, length_s: float) -> float:
        """The quickest arrival is taken to be on time. Returns the lag that is left."""
        shift_s = min(lag_s, DRIFT * length_s)
        self.origin_s += shift_s
        return lag_s - shift_s


class Settling:
    """Tells a backlog, which catches up, from a source that has paused, which stays behind."""

    def __init__(self) -> None:
        self._blocks, self._since_s, self._first_lag_s = 0, 0.0, 0.0

    def stays_behind(self, lag_s: float, now_s: float) -> bool:
        self._blocks = self._blocks + 1 if lag_s > IN_STEP_S else 0
        if self._blocks == 1:
            self._since_s, self._first_lag_s = now_s, lag_s
        if self._blocks < SETTLE_BLOCKS or now_s - self._since_s < SETTLE_S:
            return False
        self._blocks = 0
        return lag_s > self._first_lag_s - CATCHING_UP * (now_s - self._since_s)


@dataclass
class DeviceClock:
    """Shared by tracks that one device stamps, so that they line up to the sample."""

    offset_s: float = 0
    """From its time to the stream's, as the track that last found its place by arrival saw it."""
    set_s: float = -float("inf")


Stamp = tuple[DeviceClock, float]
"""With the time at which a block ends."""


class Track:
    """One source's samples, by their index in the stream. The leading track paces the timeline."""

    def __init__(self, timeline: Timeline, grid: HopGrid, columns: list[int], leads: bool) -> None:
        self._timeline, self.grid, self.columns, self._leads = timeline, grid, columns, leads
        self._pieces: deque[tuple[int, Samples]] = deque()
        self._settling = Settling()
        self._heard_s: float | None = None
        self._slipped = 0
        self.end: int | None = None
        self.lag_s = 0.0

    def is_flowing(self, now_s: float) -> bool:
        return now_s - (self._heard_s or self._timeline.begun_s) <= self._timeline.patience_s

    def interrupt(self) -> None:
        """A block was left out, so the next does not follow on."""
        self._slipped = 1

    def place(self, rows: Samples, lost: int | None, now_s: float, stamp: Stamp | None) -> None:
        timeline, length_s = self._timeline, len(rows) / self.grid.rate_hz
        if not timeline.has_begun:
            timeline.begin(now_s - length_s, now_s)
        first = self._following(lost, now_s - length_s, now_s)
        if first is None:
            first = self._by_time(length_s, now_s, stamp)
        lag_s = self._lag_s(first, now_s - length_s)
        if self._leads:
            lag_s = timeline.follow(lag_s, length_s)
        elif lag_s < -IN_STEP_S:
            self.interrupt()  # its clock has outrun the leader's, so a block gives way
            return
        self.end, self.lag_s, self._slipped = first + len(rows), max(0, lag_s), 0
        if lag_s <= timeline.patience_s:
            self._pieces.append((first, rows))
            self._heard_s = now_s

    def _lag_s(self, first: int, latest_start_s: float) -> float:
        return latest_start_s - self._timeline.origin_s - first / self.grid.rate_hz

    def _following(self, lost: int | None, start_s: float, now_s: float) -> int | None:
        if self.end is None or lost is None:
            return None
        lag_s = self._lag_s(first := self.end + lost + self._slipped, start_s)
        had_time = not lost or lag_s > -IN_STEP_S
        return first if had_time and not self._settling.stays_behind(lag_s, now_s) else None

    def _by_time(self, length_s: float, now_s: float, stamp: Stamp | None) -> int:
        timeline, grid, start_s = self._timeline, self.grid, now_s - length_s
        clock, end_s = stamp or (DeviceClock(), 0)
        if now_s - clock.set_s < SETTLE_S:
            first = round((end_s - length_s + clock.offset_s) * grid.rate_hz)
            if abs(self._lag_s(first, start_s)) < SETTLE_S and (
                self.end is None or first > self.end
            ):
                return first
        # At the edge of a hop, or each decision would wait for a part of the next block.
        hop = round((start_s - timeline.origin_s) / timeline.hop_s)
        first = grid.edge(hop if self.end is None else max(hop, grid.hop_of(self.end) + 1))
        clock.offset_s, clock.set_s = first / grid.rate_hz + length_s - end_s, now_s
        if self._leads:
            timeline.origin_s += self._lag_s(first, start_s)
        return first

    def pour(self, start: int, rows: Samples, present: NDArray[np.bool_]) -> None:
        """Fills its columns from sample `start` on, and forgets all up to their end."""
        end, pieces = start + len(rows), self._pieces
        while pieces and pieces[0][0] < end:
            first, piece = pieces[0]
            low, high = max(first, start), min(first + len(piece), end)
            if low < high:
                rows[low - start : high - start, self.columns] = piece[low - first : high - first]
                present[low - start : high - start] = True
            if first + len(piece) > end:
                return
            pieces.popleft()


class Held:
    """A value that holds until it changes, and is None while unknown. Ask in order of time."""

    def __init__(self) -> None:
        self._changes: deque[tuple[float, Any]] = deque()
        self._value: Any = None

    def set(self, value: Any, time_s: float) -> None:
        self._changes.append((time_s, value))
        if len(self._changes) > MAX_CHANGES:
            self._value = self._changes.popleft()[1]

    def at(self, time_s: float) -> Any:
        while self._changes and self._changes[0][0] <= time_s:
            self._value = self._changes.popleft()[1]
        return self._value
