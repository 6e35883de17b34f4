"""Fetches blocks from a device that writes each into a slot, and then counts it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.counter import steps
from cutwatch.client.packing import Samples

LOOK_EVERY_S = 0.002
IDLE_LOOK_S = 0.05

ReadCounter = Callable[[], Awaitable[int]]
ReadSlot = Callable[[int], Awaitable[tuple[Samples, int]]]
"""A slot's rows, and the counter as it is after they were read."""


async def poll_blocks(source: BlockInput, read_counter: ReadCounter, read_slot: ReadSlot) -> None:
    """Sleeps until a block is nearly due, since looking all the time would take the core."""
    slots, wraps_at = source.settings.slots, source.settings.counter_wraps_at
    # The device may already be writing the slot after its counter's.
    intact_behind = max(0, slots - 2)
    taken = newest = await read_counter()  # that block may be of any age
    due_s, early_s = time.monotonic(), LOOK_EVERY_S
    while True:
        period_s = source.settings.samples / source.rate_hz if source.rate_hz else 0
        looks = 0
        while newest == taken:
            overdue_s = time.monotonic() - due_s
            pause_s = min(
                max(LOOK_EVERY_S, overdue_s / 8), IDLE_LOOK_S, period_s / 4 or IDLE_LOOK_S
            )
            await asyncio.sleep(pause_s if looks else -overdue_s - early_s)
            looked_s, looks = time.monotonic(), looks + 1
            newest = await read_counter()
        if looks:
            # Found at the first look, it may have been there for long.
            early_s = (
                min(2 * early_s, period_s / 2) + LOOK_EVERY_S / 2 if looks == 1 else LOOK_EVERY_S
            )
            due_s = looked_s + period_s
        behind = min(steps(taken, newest, wraps_at) - 1, intact_behind)
        seen, taken = newest, newest - behind  # below 0, if the counter has just wrapped
        rows, newest = await read_slot(taken % slots)
        if behind + steps(seen, newest, wraps_at) <= intact_behind:
            source.take(rows, taken)
