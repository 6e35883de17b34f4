"""The gateway's side of the transport: one self-batching stream to each replica."""

import asyncio
import hashlib
import logging
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import grpc

from cutwatch.runtime.batches import MAX_BATCH_BYTES
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.server import CHANNEL_OPTIONS
from cutwatch.v1 import decision_pb2 as pb

log = logging.getLogger(__name__)

URGENT_BATCH_WEIGHT = 64
# A live window may have to wait for one batch of replayed ones, so those stay small.
PATIENT_BATCH_WEIGHT = 8
# A job that was in flight each time a replica died may be the cause.
MAX_ATTEMPTS = 3
REPLY_TIMEOUT_S = 30
SLOW_REPLY_TIMEOUT_S = 900
RECONNECT_PAUSE_S = 0.05
# Long enough for `up` or Kubernetes to restart a service.
REPLICA_WAIT_S = 8
MIN_TIMER_S = 0.001
MAX_PACE_NS = 15 * 10**6
BREAKS = (grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError, EOFError, TimeoutError)
LINK_OPTIONS = [
    *CHANNEL_OPTIONS,
    ("grpc.max_receive_message_length", MAX_BATCH_BYTES),
    # A frozen replica keeps its socket open, so only a ping finds it out.
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
]


class Replicas:
    """All replicas of one service. Each stream has few calls open, which bounds the queues."""

    def __init__(self, service: Service, addresses: Sequence[str]) -> None:
        self.service = service
        self.round_trip_ns = 0
        """Of the latest live batch."""
        self.paced_by: Sequence[Replicas] = ()
        self.reached = asyncio.Event()
        self._links = [_Link(self, address) for address in addresses]
        self._up: list[_Link] = []
        self._parked: dict[Call, asyncio.TimerHandle] = {}

    async def run(self) -> None:
        await asyncio.gather(*(link.run() for link in self._links))

    def pace_ns(self) -> int:
        """The least time from one live batch to the next.

        Hops that left signal-ingest sooner would only queue for the slowest model. Waiting here
        instead costs them nothing, and every service then gets batches of that model's size.
        """
        return min(MAX_PACE_NS, max(later.round_trip_ns for later in self.paced_by))

    def submit(self, call: Call) -> None:
        if len(self._up) == 1:
            self._up[0].put(call)
        elif self._up:
            max(self._up, key=lambda link: rendezvous_rank(call.machine, link.address)).put(call)
        elif not call.deadline_ns:
            loop = asyncio.get_running_loop()
            self._parked[call] = loop.call_later(REPLICA_WAIT_S, self._give_up, call)
        else:
            self._give_up(call)

    def _give_up(self, call: Call) -> None:
        self._parked.pop(call, None)
        call.fail(pb.REASON_CODE_SERVICE_UNAVAILABLE, "has no replica up")

    def link_up(self, link: "_Link") -> None:
        log.info("Reached %s at %s", self.service.name, link.address)
        self._up.append(link)
        self.reached.set()
        parked, self._parked = self._parked, {}
        for call, timer in parked.items():
            timer.cancel()
            self.submit(call)

    def link_down(self, link: "_Link", orphans: Sequence[Call]) -> None:
        if link in self._up:
            log.warning("Lost %s at %s", self.service.name, link.address)
            self._up.remove(link)
        for call in orphans:
            if call.attempts >= MAX_ATTEMPTS:
                call.fail(pb.REASON_CODE_SERVICE_FAILED, "went down each time it got this input")
            elif not call.done.done():
                self.submit(call)


def rendezvous_rank(machine: str, address: str) -> bytes:
    """A machine uses its highest-ranked replica, so losing one moves only that one's machines."""
    return hashlib.blake2b(f"{machine}\0{address}".encode(), digest_size=8).digest()


class _Link:
    """One batch is in flight at a time, and the next holds whatever came meanwhile."""

    def __init__(self, replicas: Replicas, address: str) -> None:
        self.address = address
        self._replicas = replicas
        self._service = replicas.service
        self._timeout_s = SLOW_REPLY_TIMEOUT_S if self._service.slow else REPLY_TIMEOUT_S
        self._urgent: deque[Call] = deque()
        self._patient: deque[Call] = deque()
        self._in_flight: list[Call] = []
        self._wake = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_ns = self._sent_ns = 0

    def put(self, call: Call) -> None:
        call.replica = self.address
        (self._urgent if call.urgent else self._patient).append(call)
        self._wake.set()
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

    async def run(self) -> None:
        async with grpc.aio.insecure_channel(self.address, LINK_OPTIONS) as channel:
            method: Any = channel.stream_stream(
                f"/{self._service.full_name}/{self._service.method_name}",
                self._service.request_type.SerializeToString,
                self._service.response_type.FromString,
            )
            while True:
                await channel.channel_ready()
                stream = method()
                try:
                    await self._pump(stream)
                except BREAKS:
                    orphans = [*self._in_flight, *self._urgent, *self._patient]
                    self._in_flight, self._urgent, self._patient = [], deque(), deque()
                    self._replicas.link_down(self, orphans)
                finally:
                    stream.cancel()
                await asyncio.sleep(RECONNECT_PAUSE_S)

    async def _pump(self, stream: Any) -> None:
        stream.add_done_callback(lambda _: self._wake.set())
        await self._exchange(stream)  # an empty batch shows that the right service is there
        self._replicas.link_up(self)
        while not stream.done():
            if self._urgent and self._replicas.paced_by:
                early_s = (self._sent_ns + self._replicas.pace_ns() - time.monotonic_ns()) / 1e9
                if early_s >= MIN_TIMER_S:
                    await asyncio.sleep(early_s)
            self._in_flight = _take(self._urgent, URGENT_BATCH_WEIGHT) or _take(
                self._patient, PATIENT_BATCH_WEIGHT
            )
            if self._in_flight:
                await self._exchange(stream)
            else:
                self._wake.clear()
                await self._wake.wait()
        raise EOFError

    async def _exchange(self, stream: Any) -> None:
        batch = self._in_flight
        self._sent_ns = sent_ns = time.monotonic_ns()
        request = self._service.request_type()
        for call in batch:
            call.sent_ns = sent_ns
            call.attempts += 1
            request.jobs.add().CopyFrom(call.job)  # `extend` would encode and decode it
        async with asyncio.timeout(self._timeout_s):
            await stream.write(request)
            response = await stream.read()
        if response is grpc.aio.EOF or len(response.results) != len(batch):
            raise EOFError
        compute_us, now_ns = response.compute_us, time.monotonic_ns()
        if batch and batch[0].urgent:
            self._replicas.round_trip_ns = now_ns - sent_ns
        for call, result in zip(batch, response.results[:], strict=True):
            call.settle(result, compute_us, len(batch), now_ns)
        for call in batch:
            if call.result is not None:
                call.leads_batch = True
                break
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
