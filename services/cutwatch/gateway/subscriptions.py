"""Those who follow a machine."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager

import grpc

from cutwatch.gateway.errors import StreamError, too_many
from cutwatch.runtime import limits
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.gateway_pb2 import HopSamples, SubscribeResponse

SUBSCRIBER_BACKLOG = 1024  # responses: about 100 s of a machine
SUBSCRIBER_BACKLOG_BYTES = 128 * 2**20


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


class Subscribers:
    def __init__(self, machine: str) -> None:
        self._machine = machine
        self._subscriptions: set[Subscription] = set()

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
            raise too_many(limits.MAX_SUBSCRIBERS, f"subscribers to {self._machine}")
        self._subscriptions.add(subscription := Subscription(with_samples))
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)
