"""Splits ingested hops into runs, and starts the networks on each."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from cutwatch.gateway.caller import Caller
from cutwatch.gateway.feeds import Feeds, NetworkFeed
from cutwatch.gateway.history import History
from cutwatch.gateway.intake import Ingested
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import ANOMALY, QUALITY, Service
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb

MAX_RUN_HOPS = 8
MAX_RUN_BYTES = 2**20
UNREADABLE = (pb.REASON_CODE_GAP, pb.REASON_CODE_NOT_FINITE, pb.REASON_CODE_SENSOR_DEAD)


@dataclass(slots=True)
class Run:
    """Consecutive hops that go through the services together. Live, that is usually one."""

    hops: range
    source: Ingested
    deadline_ns: int
    stale: bool
    quality: Call | None
    anomaly: Call | None


class Dispatcher:
    def __init__(
        self, profile: LoadedProfile, feeds: Feeds, history: History, caller: Caller, next_hop: int
    ) -> None:
        self._history, self._caller, self._next_hop = history, caller, next_hop
        self._hop_ns = profile.layout.hop_ms * 10**6
        self.use(profile, feeds)
        self._run_hops = max(1, min(MAX_RUN_HOPS, MAX_RUN_BYTES // profile.layout.hop_bytes))
        self._paced_ns = 0

    def can_use(self, feeds: Feeds) -> bool:
        """Whether the history reaches back as far as other windows would."""
        filled = self._next_hop >= max(self._feeds.first_hop, feeds.first_hop)
        return filled and self._history.first_hop <= max(0, self._next_hop - feeds.reach_hops)

    def use(self, profile: LoadedProfile, feeds: Feeds) -> None:
        self._feeds, self._allowed_ns = feeds, profile.settings.deadline_ms * 10**6

    def runs(self, source: Ingested) -> Iterator[Run]:
        """Hops before the checkpoint of a resumed stream only refill its history."""
        while self._next_hop < source.hops.stop:
            start = self._next_hop
            stop = min(source.hops.stop, start + self._run_hops)
            warming_up = start < self._feeds.first_hop
            hops = range(start, min(stop, self._feeds.first_hop) if warming_up else stop)
            self._next_hop = hops.stop
            now_ns = time.monotonic_ns()
            deadline_ns = self._due_ns(source, len(hops), now_ns) + self._allowed_ns
            stale = self._caller.live and deadline_ns <= now_ns
            quality = anomaly = None
            if not (warming_up or stale):
                anomaly = self._ask(ANOMALY, self._feeds.anomaly, hops, deadline_ns)
                quality = self._ask(QUALITY, self._feeds.quality, hops, deadline_ns)
            yield Run(hops, source, deadline_ns, stale, quality, anomaly)

    def _due_ns(self, source: Ingested, hops: int, now_ns: int) -> int:
        """When a run's deadline starts to count.

        That is when its samples were ready. But a sender faster than real time is slowed, not
        punished for its own backlog: its hops count from when their turn comes.
        """
        due_ns = max(source.arrived_ns - source.waited_ns, min(self._paced_ns, now_ns))
        self._paced_ns = due_ns + hops * self._hop_ns
        return due_ns

    def _ask(
        self, service: Service, feed: NetworkFeed | None, hops: range, deadline_ns: int
    ) -> Call | None:
        if feed is None:
            return None
        if self._history.has_faults and all(self._has_nothing_to_read(feed, h) for h in hops):
            return None
        job = feed.job(self._history, hops, self._caller.machine)
        return self._caller.submit(service, job, len(hops), deadline_ns)

    def _has_nothing_to_read(self, feed: NetworkFeed, hop: int) -> bool:
        return len(unreadable(self._history.faults(hop, hop + 1, feed.channels))) == len(
            feed.channels
        )


def unreadable(faults: list[pb.Reason]) -> set[str]:
    """The channels that carry no signal at all. A clipped one still does."""
    return {fault.channel for fault in faults if fault.code in UNREADABLE}
