"""Finds the most machines that hold a goal."""

from collections.abc import Awaitable, Callable

PRECISION = 0.04


async def most_machines(holds: Callable[[int], Awaitable[bool]], start: int, limit: int) -> int:
    """Doubles until a trial fails, then halves the gap. The result did hold in a trial, or is 0."""
    held, failed, count = 0, limit + 1, min(start, limit)
    while failed - held > max(1, PRECISION * held):
        if await holds(count):
            held = count
        else:
            failed = count
        count = min(2 * held, limit) if failed > limit else (held + failed) // 2
    return held
