"""The gateway's side of the transport: which replica gets a job."""

import asyncio
import hashlib
import logging
from collections.abc import Sequence

from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.link import Link
from cutwatch.v1 import decision_pb2 as pb

log = logging.getLogger(__name__)

# A job that was in flight each time a replica died may be the cause.
MAX_ATTEMPTS = 3
# Long enough for `up` or Kubernetes to restart a service.
REPLICA_WAIT_S = 8
# Above 1, since the gateway's own work on a batch comes between two round trips.
PACE_PER_ROUND_TRIP = 1.5
MAX_PACE_NS = 20 * 10**6


class Replicas:
    """All replicas of one service. Each stream has few calls open, which bounds the queues."""

    def __init__(self, service: Service, addresses: Sequence[str]) -> None:
        self.service = service
        self.round_trip_ns = 0
        """Of the latest live batch."""
        self.paced_by: Sequence[Replicas] = ()
        self.reached = asyncio.Event()
        self._links = [Link(self, address) for address in addresses]
        self._up: list[Link] = []
        self._parked: dict[Call, asyncio.TimerHandle] = {}

    async def run(self) -> None:
        await asyncio.gather(*(link.run() for link in self._links))

    def pace_ns(self) -> int:
        """The least time from one live batch to the next, for a service `paced_by` later ones.

        Hops that left signal-ingest sooner would only queue for the slowest model. Waiting here
        instead costs them little, and every service then gets batches of that model's size.
        """
        slowest_ns = max((later.round_trip_ns for later in self.paced_by), default=0)
        return min(MAX_PACE_NS, round(PACE_PER_ROUND_TRIP * slowest_ns))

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

    def link_up(self, link: Link) -> None:
        log.info("Reached %s at %s", self.service.name, link.address)
        self._up.append(link)
        self.reached.set()
        parked, self._parked = self._parked, {}
        for call, timer in parked.items():
            timer.cancel()
            self.submit(call)

    def link_down(self, link: Link, orphans: Sequence[Call]) -> None:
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
