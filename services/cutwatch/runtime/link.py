"""One self-batching stream to one replica, for as long as one connection lasts."""

import asyncio
import contextlib
import time
from collections import deque
from typing import Any, Protocol

from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.dialing import read_from, start_call
from cutwatch.runtime.redialing import Connection
from cutwatch.runtime.stock import Stock
from cutwatch.v1 import decision_pb2 as pb

URGENT_BATCH_WEIGHT = 64
# A live window may have to wait for one batch of replayed ones, so those stay small.
PATIENT_BATCH_WEIGHT = 8
REPLY_TIMEOUT_S = 30
SLOW_REPLY_TIMEOUT_S = 900
MIN_TIMER_S = 0.001


class Owner(Protocol):
    service: Service
    round_trip_ns: int

    def pace_ns(self) -> int: ...

    def link_changed(self) -> None: ...


class Link:
    """One batch is in flight at a time, and the next holds whatever came meanwhile."""

    def __init__(self, owner: Owner, address: str) -> None:
        self.address = address
        self.stock = Stock(owner.link_changed)
        self.leaving = self._closing = False
        self.jobs = 0
        self._owner = owner
        self._service = owner.service
        self._timeout_s = SLOW_REPLY_TIMEOUT_S if self._service.slow else REPLY_TIMEOUT_S
        self._urgent: deque[Call] = deque()
        self._patient: deque[Call] = deque()
        self._in_flight: list[Call] = []
        self._wake, self._hurry = asyncio.Event(), asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_ns = self._urgent_ns = 0

    def put(self, call: Call) -> None:
        call.replica = self.address
        (self._urgent if call.urgent else self._patient).append(call)
        self._wake.set()
        if call.behind:
            self._hurry.set()
        if call.deadline_ns and (self._timer is None or call.deadline_ns < self._timer_ns):
            self._expire_at(call.deadline_ns)

    def _expire_at(self, deadline_ns: int) -> None:
        """One timer for the earliest deadline costs far less than one for each call."""
        if self._timer:
            self._timer.cancel()
        delay_s = max(MIN_TIMER_S, (deadline_ns - time.monotonic_ns()) / 1e9)
        self._timer = asyncio.get_running_loop().call_later(delay_s, self._expire)
        self._timer_ns = deadline_ns

    def _expire(self) -> None:
        self._timer, now_ns = None, time.monotonic_ns()
        calls = [c for c in (*self._in_flight, *self._urgent) if c.deadline_ns]
        for call in calls:
            if call.deadline_ns <= now_ns:
                call.fail(pb.REASON_CODE_LATE, "missed the deadline")
        if waiting := [call.deadline_ns for call in calls if not call.done.done()]:
            self._expire_at(min(waiting))

    def close_when_idle(self, closing: bool) -> None:
        self._closing = closing
        self._wake.set()

    def unanswered(self) -> list[Call]:
        calls = [*self._in_flight, *self._urgent, *self._patient]
        self._in_flight, self._urgent, self._patient = [], deque(), deque()
        return calls

    async def run(self, connection: Connection) -> None:
        """Returns once it has been closed and has no work left. A break raises."""
        try:
            async with asyncio.TaskGroup() as tasks:
                keeper = tasks.create_task(self.stock.keep(connection.channel))
                watcher = tasks.create_task(self._await_departure(connection))
                await self._pump(start_call(connection.channel, self._service.method))
                keeper.cancel()
                watcher.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _await_departure(self, connection: Connection) -> None:
        await connection.attendance.departure()
        self.leaving = True
        self._owner.link_changed()

    async def _pump(self, stream: Any) -> None:
        stream.add_done_callback(lambda _: self._wake.set())
        while not stream.done():
            self._in_flight = await self._next_batch()
            if self._in_flight:
                await self._exchange(stream)
            elif self._closing:
                return
            else:
                self._wake.clear()
                await self._wake.wait()
        raise EOFError

    async def _next_batch(self) -> list[Call]:
        if self._urgent:
            early_s = (self._urgent_ns + self._owner.pace_ns() - time.monotonic_ns()) / 1e9
            if early_s >= MIN_TIMER_S and not self._hurry.is_set():
                if batch := _take(self._patient, PATIENT_BATCH_WEIGHT):
                    return batch
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(early_s):
                        await self._hurry.wait()
            self._hurry.clear()
            self._urgent_ns = time.monotonic_ns()
        urgent = _take(self._urgent, URGENT_BATCH_WEIGHT)
        return urgent or _take(self._patient, PATIENT_BATCH_WEIGHT)

    async def _exchange(self, stream: Any) -> None:
        batch = self._in_flight
        sent_ns = time.monotonic_ns()
        request = self._service.request_type()
        for call in batch:
            call.sent_ns = sent_ns
            call.attempts += 1
            request.jobs.add().CopyFrom(call.job)  # `extend` would encode and decode it
        async with asyncio.timeout(self._timeout_s):
            await stream.write(request)
            response = await read_from(stream)
        if len(response.results) != len(batch):
            raise EOFError
        compute_us, now_ns = response.compute_us, time.monotonic_ns()
        if batch[0].urgent:
            self._owner.round_trip_ns = now_ns - sent_ns
        for call, result in zip(batch, response.results[:], strict=True):
            call.settle(result, compute_us, len(batch), now_ns)
        for call in batch:
            if call.result is not None:
                call.leads_batch = True
                break
        self.jobs += len(batch)
        self._in_flight = []


def _take(queue: deque[Call], max_weight: int) -> list[Call]:
    batch: list[Call] = []
    weight = 0
    while queue and (not batch or weight + queue[0].weight <= max_weight):
        call = queue.popleft()
        if not call.done.done():  # else it expired, or its stream ended, while it waited
            batch.append(call)
            weight += call.weight
    return batch
