"""Finds the most machines that hold a goal."""

import math
from collections.abc import Awaitable, Callable

PRECISION = 0.04


async def most_machines(
    holds: Callable[[int], Awaitable[bool]], start: int, limit: int, growth: float = 2
) -> int:
    """Steps by `growth` until the outcome changes, then halves the gap.

    The result did hold in a trial, or is 0.
    """
    held, failed, count = 0, limit + 1, min(start, limit)
    while failed - held > max(1, PRECISION * held):
        if await holds(count):
            held = count
        else:
            failed = count
        if failed > limit:
            count = min(math.ceil(held * growth), limit)
        else:
            count = (held + failed) // 2 if held else max(1, int(failed / growth))
    return held
