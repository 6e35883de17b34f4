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
    slots, wraps_at = source.settings.slots, source.settings.counter_wraps_at
    # The device may already be writing the slot after its counter's.
    intact_behind = max(0, slots - 2)
    lookout = _Lookout(read_counter)
    taken = newest = await read_counter()  # that block may be of any age
    while True:
        if newest == taken:
            period_s = source.settings.samples / source.rate_hz if source.rate_hz else 0
            newest = await lookout.next_after(taken, period_s)
        behind = steps(taken, newest, wraps_at) - 1
        if not 0 <= behind <= intact_behind:
            behind = 0  # its counter may have started again, and then the other slots are old
        seen, taken = newest, newest - behind  # below 0, if the counter has just wrapped
        rows, newest = await read_slot(taken % slots)
        if behind + steps(seen, newest, wraps_at) <= intact_behind:
            source.take(rows, taken)


class _Lookout:
    """Sleeps until a block is nearly due, since looking all the time would take the core."""

    def __init__(self, read_counter: ReadCounter) -> None:
        self._read_counter = read_counter
        self._due_s, self._early_s = time.monotonic(), LOOK_EVERY_S

    async def next_after(self, counter: int, period_s: float) -> int:
        await asyncio.sleep(self._due_s - self._early_s - time.monotonic())
        # If it is there at the first look, it may have waited, so the next look comes sooner.
        self._early_s = min(2 * self._early_s, period_s / 2) + LOOK_EVERY_S / 2
        while True:
            looked_s = time.monotonic()
            if (newest := await self._read_counter()) != counter:
                self._due_s = looked_s + period_s
                return newest
            self._early_s = LOOK_EVERY_S
            pause_s = max(LOOK_EVERY_S, (looked_s - self._due_s) / 8)
            await asyncio.sleep(min(pause_s, period_s / 4 or IDLE_LOOK_S, IDLE_LOOK_S))
