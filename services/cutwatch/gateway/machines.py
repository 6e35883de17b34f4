"""What outlasts a stream: who owns each live machine, its tools, and its subscribers."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import grpc

from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.tools import Tools
from cutwatch.gateway.visits import Visit
from cutwatch.runtime import limits
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.gateway_pb2 import HopSamples, SubscribeResponse

SUBSCRIBER_BACKLOG = 1024  # responses: about 100 s of a machine
SUBSCRIBER_BACKLOG_BYTES = 128 * 2**20
REMEMBERED_STREAMS = 16


class Subscription:
    def __init__(self, with_samples: bool) -> None:
        self.with_samples = with_samples
        self._queue: asyncio.Queue[SubscribeResponse] = asyncio.Queue(
            SUBSCRIBER_BACKLOG * (1 + with_samples)
        )
        self._bytes = 0
        self._overflowed = False

    def offer(self, response: SubscribeResponse) -> None:
        """Never waits, so a slow reader cannot hold up the machine."""
        self._overflowed |= self._queue.full() or self._bytes > SUBSCRIBER_BACKLOG_BYTES
        if not self._overflowed:
            self._queue.put_nowait(response)
            self._bytes += response.ByteSize()

    async def responses(self) -> AsyncIterator[SubscribeResponse]:
        while not self._overflowed:
            response = await self._queue.get()
            self._bytes -= response.ByteSize()
            yield response
        raise StreamError(
            "The subscriber fell too far behind; subscribe again.",
            grpc.StatusCode.RESOURCE_EXHAUSTED,
        )


class Machine:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tools: Tools | None = None
        self.acked = ("", 0)
        """The stream and the hop of the last checkpoint given out."""
        self._stream_id = ""
        self._owner: Visit | None = None
        self._opened_ns = 0
        self._fenced: deque[str] = deque(maxlen=REMEMBERED_STREAMS)
        self._subscriptions: set[Subscription] = set()

    def tools_for(self, state: Checkpoint) -> Tools | None:
        """Ours, unless the stream has come further at another gateway."""
        stream_id, hop = self.acked
        is_ours = stream_id == state.stream_id and hop >= state.next_hop
        return self.tools if is_ours or not state.next_hop else None

    def claim(self, stream_id: str, since_ns: int, owner: Visit) -> None:
        """Ends the stream that had the machine. An older one cannot come back.

        `since_ns` is when a resumed stream first opened, perhaps at another gateway. Else it is 0.
        """
        is_other = self._stream_id not in ("", stream_id)
        if stream_id in self._fenced or (is_other and 0 < since_ns < self._opened_ns):
            raise self._fenced_error()
        if is_other:
            self._fenced.append(self._stream_id)
        if self._owner:
            self._owner.end(self._fenced_error())
        self._stream_id, self._owner = stream_id, owner
        self._opened_ns = since_ns or time.time_ns()

    def release(self, owner: Visit) -> None:
        if self._owner is owner:
            self._owner = None

    def _fenced_error(self) -> StreamError:
        return StreamError(f"A newer stream has taken {self.name}.", grpc.StatusCode.ABORTED)

    def publish(self, outputs: Sequence[pb.Output]) -> None:
        if self._subscriptions and outputs:
            response = SubscribeResponse(outputs=outputs)
            for subscription in self._subscriptions:
                subscription.offer(response)

    def publish_samples(self, make: Callable[[], HopSamples]) -> None:
        """They are copied only if someone is recording."""
        if takers := [taker for taker in self._subscriptions if taker.with_samples]:
            response = SubscribeResponse(samples=make())
            for subscription in takers:
                subscription.offer(response)

    @contextmanager
    def subscribed(self, with_samples: bool) -> Iterator[Subscription]:
        if len(self._subscriptions) >= limits.MAX_SUBSCRIBERS:
            raise _too_many(limits.MAX_SUBSCRIBERS, f"subscribers to {self.name}")
        self._subscriptions.add(subscription := Subscription(with_samples))
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)


class Machines:
    def __init__(self) -> None:
        self._machines: dict[str, Machine] = {}
        self._streams = 0

    @property
    def names(self) -> Iterable[str]:
        return self._machines

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._machines.pop(name, None)

    def get(self, name: str) -> Machine:
        if name not in self._machines:
            if len(self._machines) >= limits.MAX_MACHINES:
                raise _too_many(limits.MAX_MACHINES, "machines")
            self._machines[name] = Machine(name)
        return self._machines[name]

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self._streams >= limits.MAX_STREAMS:
            raise _too_many(limits.MAX_STREAMS, "streams")
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1


def _too_many(limit: int, what: str) -> StreamError:
    return StreamError(
        f"The gateway is at its limit of {limit} {what}.", grpc.StatusCode.RESOURCE_EXHAUSTED
    )
