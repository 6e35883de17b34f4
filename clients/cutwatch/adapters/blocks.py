"""One source of waveform blocks that a connection reads."""

import contextlib
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.adapters.counter import Continuity
from cutwatch.adapters.timeline import Stamp, Track
from cutwatch.adapters.troubles import Trouble, WiringError
from cutwatch.client.packing import Samples

REMEMBERED_BLOCKS = 16
RATE_WINDOW_S, RATE_TOLERANCE = 5, 0.05
STATED_RATE_TOLERANCE = 0.001


class RateMeter:
    """A backlog is slow and then fast, so only two windows that err alike show a wrong rate."""

    def __init__(self) -> None:
        self._since_s, self._samples, self._error = 0.0, 0, 0.0
        self.wrong_hz: float | None = None

    def count(self, samples: int | None, rate_hz: float, now_s: float) -> None:
        if samples is None:
            self._since_s, self._samples = now_s, 0
            return
        self._samples += samples
        if now_s - self._since_s >= RATE_WINDOW_S:
            seen_hz = self._samples / (now_s - self._since_s)
            earlier, self._error = self._error, seen_hz / rate_hz - 1
            errors = (earlier, self._error)
            is_wrong = min(errors) > RATE_TOLERANCE or max(errors) < -RATE_TOLERANCE
            self.wrong_hz = seen_hz if is_wrong else None
            self._since_s, self._samples = now_s, 0


class BlockInput:
    def __init__(self, subject: str, settings: Any) -> None:
        self.settings, self.channels = settings, list(settings.channels)
        self.trouble = Trouble(f"{subject}: the blocks of {self.channels[0]}")
        self.track: Track | None = None
        """While there is a stream."""
        self.on_block: Callable[[Samples, int | None], None] = lambda rows, lost: None
        self._continuity, self._meter = Continuity(settings), RateMeter()
        self._recent: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_BLOCKS)

    @property
    def rate_hz(self) -> float | None:
        return self.track.grid.rate_hz if self.track else None

    def interrupt(self) -> None:
        self._continuity.interrupt()

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """For one message. If it is bad, what it should have brought is a gap."""
        try:
            yield
        except WiringError as error:
            self.trouble.set(str(error))
            self.interrupt()

    def rows_of(self, flat: ArrayLike) -> Samples:
        """From one array, as `layout` says. One that has two dimensions may keep them."""
        array, width = floats(flat), len(self.channels)
        by_rows = self.settings.layout == "rows"
        if array.size % width or (array.ndim > 1 and array.shape[-1 if by_rows else 0] != width):
            raise WiringError(f"an array of shape {array.shape} does not hold {width} channels")
        return array.reshape(-1, width) if by_rows else array.reshape(width, -1).T

    def take(
        self,
        rows: Samples,
        counter: int | None = None,
        skipped_s: float = 0,
        stated_hz: float | None = None,
        stamp: Stamp | None = None,
    ) -> None:
        """Where there is no counter, `skipped_s` is how far the device's time stamps jumped."""
        if not len(rows) or self._is_repeat(rows, counter):
            return None
        if (track := self.track) is None:
            return self.on_block(rows, 0)
        now_s, rate_hz = time.monotonic(), track.grid.rate_hz
        lost = self._continuity.lost_before(len(rows), counter, round(skipped_s * rate_hz))
        self._meter.count(None if lost is None else lost + len(rows), rate_hz, now_s)
        is_misstated = stated_hz and abs(stated_hz / rate_hz - 1) > STATED_RATE_TOLERANCE
        if wrong_hz := stated_hz if is_misstated else self._meter.wrong_hz:
            self.trouble.set(f"they come at {wrong_hz:.4g} Hz, but the profile has {rate_hz:g} Hz")
            track.interrupt()
        else:
            self.trouble.clear()
            track.place(rows, lost, now_s, stamp)
        return self.on_block(rows, lost)

    def _is_repeat(self, rows: Samples, counter: int | None) -> bool:
        if counter is None:
            return False
        if (key := (counter, zlib.crc32(rows.tobytes()))) in self._recent:
            return True
        self._recent.append(key)
        return False


@np.errstate(over="ignore")  # the gateway reports what is not finite
def floats(values: ArrayLike) -> Samples:
    try:
        return np.asarray(values, np.float32)
    except TypeError, ValueError, OverflowError:
        raise WiringError("the samples must be numbers, in rows of one length") from None


def side_by_side(columns: list[Any]) -> Samples:
    """From one array for each channel."""
    if (array := floats(columns)).ndim != 2:
        raise WiringError("each channel needs one array of numbers")
    return array.T


def counter_of(value: object) -> int:
    if not isinstance(value, int | float) or not abs(value) < 2**64 or value % 1:
        raise WiringError(f"the counter must be a whole number, not {str(value)[:40]!r}")
    return int(value)
