"""The open calls that concern a machine, so that they can be ended or moved from outside."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from cutwatch.gateway.access import Visitor
from cutwatch.gateway.errors import StreamError, suspension
from cutwatch.runtime.rights import Use

# A stream that resumes sends its open cut again. Many at once would make each other late.
MOVE_PAUSE_S = 0.2
POLL_S = 0.02


@dataclass(eq=False)
class Visit:
    visitor: Visitor
    use: Use
    machine: str
    forwarded: bool = False
    """It is passed on to the gateway that owns the machine."""
    suspended: asyncio.Event = field(default_factory=asyncio.Event)
    _task: asyncio.Task[None] | None = None
    _error: StreamError | None = None

    async def run(self, work: Coroutine[Any, Any, None]) -> None:
        self._task = task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            # The client has gone, so a write may fail too, and there is no one to tell.
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            task.cancel()
            raise
        if self._error and task.cancelled():
            raise self._error
        task.result()

    def end(self, error: StreamError) -> None:
        self._error = error
        if self._task:
            self._task.cancel()

    def suspend(self) -> None:
        """Has the client call again. A stream first gets a checkpoint of all that it has sent."""
        if self.use == "read":
            self.end(suspension())
        self.suspended.set()


class Visits:
    def __init__(self) -> None:
        self.open: set[Visit] = set()

    async def run(self, visit: Visit, work: Coroutine[Any, Any, None]) -> None:
        self.open.add(visit)
        try:
            await visit.run(work)
        finally:
            self.open.remove(visit)

    async def suspend(self, chosen: Callable[[Visit], bool], within_s: float) -> None:
        """One machine at a time."""
        by_machine = defaultdict(list)
        for visit in self.open:
            if chosen(visit) and not visit.suspended.is_set():
                by_machine[visit.machine].append(visit)
        for visits in by_machine.values():
            for visit in visits:
                visit.suspend()
            await asyncio.sleep(min(MOVE_PAUSE_S, within_s / len(by_machine)))

    async def suspend_all(self, within_s: float) -> None:
        while self.open:
            await self.suspend(lambda _: True, within_s)
            await asyncio.sleep(POLL_S)
