"""The gateway's side of the transport: which replicas there are, and which one gets a job."""

import asyncio
import hashlib
import logging
from collections.abc import Collection, Mapping, Sequence

from cutwatch.common.settings import ConfigError
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.dialing import Dial
from cutwatch.runtime.link import Link
from cutwatch.runtime.redialing import Connection, Redialer
from cutwatch.runtime.supplies import Supply
from cutwatch.v1 import decision_pb2 as pb

log = logging.getLogger(__name__)

# A job that was in flight each time a replica died may be the cause.
MAX_ATTEMPTS = 3
# Long enough for `up` or Kubernetes to restart a service.
REPLICA_WAIT_S = 8
REFUSED_PAUSE_S = 5
# Above 1, since the gateway's own work on a batch comes between two round trips.
PACE_PER_ROUND_TRIP = 1.5
MAX_PACE_NS = 20 * 10**6


class Replicas:
    """All replicas of one service. Each stream has few calls open, which bounds the queues."""

    def __init__(self, service: Service, dial: Dial) -> None:
        self.service = service
        self.round_trip_ns = 0
        """Of the latest live batch."""
        self.paced_by: Sequence[Replicas] = ()
        self._redialer = Redialer(service.name, dial, self._keep_link)
        self.links: list[Link] = []
        self.working: list[Link] = []
        self._required: Mapping[str, Supply] = {}
        self._offered: Mapping[str, Supply] = {}
        self._last_refused: dict[str, str] = {}
        self._changed = asyncio.Event()
        self._parked: dict[Call, asyncio.TimerHandle] = {}

    def set_addresses(self, addresses: set[str], tasks: asyncio.TaskGroup) -> None:
        self._redialer.set_addresses(addresses, tasks)
        self.link_changed()

    def require(self, supplies: Mapping[str, Supply]) -> None:
        """Only a replica that holds all of these gets work."""
        self._required = supplies
        self._restock()

    def offer(self, supplies: Mapping[str, Supply]) -> None:
        """Have these loaded too, ahead of their use."""
        self._offered = supplies
        self._restock()

    async def until_held(self, keys: Collection[str]) -> None:
        """Waits for one working replica, and for all that work to hold these."""
        while not (self.working and all(link.stock.held >= set(keys) for link in self.working)):
            self._changed.clear()
            refused = self._last_refused if not self.working else {}
            for link in self.working:
                refused = refused | link.stock.refused
            if causes := [refused[key] for key in keys if key in refused]:
                raise ConfigError(f"{self.service.name} {causes[0].rstrip('.')}.")
            await self._changed.wait()

    def _restock(self) -> None:
        for link in self.links:
            link.stock.want({**self._required, **self._offered})
        self.link_changed()

    def pace_ns(self) -> int:
        """The least time from one live batch to the next, for a service `paced_by` later ones.

        Hops that left signal-ingest sooner would only queue for the slowest model. Waiting here
        instead costs them little, and every service then gets batches of that model's size.
        """
        slowest_ns = max((later.round_trip_ns for later in self.paced_by), default=0)
        return min(MAX_PACE_NS, round(PACE_PER_ROUND_TRIP * slowest_ns))

    def submit(self, call: Call) -> None:
        if len(self.working) == 1:
            self.working[0].put(call)
        elif self.working:
            max(self.working, key=lambda link: rendezvous_rank(call.machine, link.address)).put(
                call
            )
        elif not call.deadline_ns:
            loop = asyncio.get_running_loop()
            self._parked[call] = loop.call_later(REPLICA_WAIT_S, self._give_up, call)
        else:
            self._give_up(call)

    def _give_up(self, call: Call) -> None:
        self._parked.pop(call, None)
        call.fail(pb.REASON_CODE_SERVICE_UNAVAILABLE, "has no replica up")

    def link_changed(self) -> None:
        """A replica that is leaving works on only while no other can."""
        known, before = self._redialer.addresses, self.working
        able = [link for link in self.links if link.stock.held >= self._required.keys()]
        staying = [link for link in able if link.address in known and not link.leaving]
        self.working = staying or able
        for link in self.links:
            going = link.leaving or link.address not in known or bool(self._refusal(link))
            link.close_when_idle(going and link not in self.working)
            if link in self.working and link not in before:
                log.info("Reached %s at %s", self.service.name, link.address)
        self._changed.set()
        if self.working:
            parked, self._parked = self._parked, {}
            for call, timer in parked.items():
                timer.cancel()
                self.submit(call)

    async def _keep_link(self, connection: Connection) -> None:
        self.links.append(link := Link(self, connection.address))
        self._restock()
        try:
            await link.run(connection)
        finally:
            self._last_refused = link.stock.refused
            self.links.remove(link)
            self.link_changed()
            for call in link.unanswered():
                if call.attempts >= MAX_ATTEMPTS:
                    call.fail(
                        pb.REASON_CODE_SERVICE_FAILED, "went down each time it got this input"
                    )
                elif not call.done.done():
                    self.submit(call)
        if refusal := self._refusal(link):
            log.warning("%s at %s %s", self.service.name, link.address, refusal)
            await asyncio.sleep(REFUSED_PAUSE_S)
        else:
            log.info("Drained %s at %s", self.service.name, link.address)

    def _refusal(self, link: Link) -> str:
        return next((why for key, why in link.stock.refused.items() if key in self._required), "")


def rendezvous_rank(machine: str, member: str) -> bytes:
    """A machine uses its highest-ranked member, so losing one moves only that one's machines."""
    return hashlib.blake2b(f"{machine}\0{member}".encode(), digest_size=8).digest()
