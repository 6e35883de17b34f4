"""How many samples were lost between two blocks."""

from typing import Any

from cutwatch.adapters.settings import Blocks

WRAPS = [2**bits for bits in (8, 15, 16, 31, 32, 63, 64)]
STAMP_RESOLUTION_S = 0.000999  # many are rounded to milliseconds


def steps(earlier: int, later: int, wraps_at: int | None) -> int:
    """For a counter that started again, it is far more than the time between them allows."""
    step = later - earlier
    if step >= 0:
        return step
    return step % (wraps_at or next((wrap for wrap in WRAPS if wrap > -step), -step + 1))


def skipped_between(step_s: Any, length_s: float) -> Any:
    """From the step between two time stamps, which may waver by half of what lies between them."""
    excess_s = step_s - length_s
    return excess_s * (abs(excess_s) > max(length_s / 2, STAMP_RESOLUTION_S))


class Continuity:
    """Its answer is None where a block does not follow from the last: only time can place it."""

    def __init__(self, settings: Blocks) -> None:
        self._settings = settings
        self._counter: int | None = None
        self._rows = 0

    def interrupt(self) -> None:
        """Samples may have been lost. A counter will show that by itself."""
        if self._counter is None:
            self._rows = 0

    def lost_before(self, rows: int, counter: int | None, skipped: int) -> int | None:
        earlier_counter, earlier_rows = self._counter, self._rows
        self._counter, self._rows = counter, rows
        if not earlier_rows:
            return None
        lost = skipped
        if counter is not None and earlier_counter is not None:
            step = steps(earlier_counter, counter, self._settings.counter_wraps_at)
            lost = (step - 1) * rows if self._settings.counts == "blocks" else step - earlier_rows
        return lost if lost >= 0 else None
