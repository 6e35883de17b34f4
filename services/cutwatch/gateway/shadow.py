"""Has candidate bundles judge what the serving ones have judged, and counts where they differ."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from cutwatch.client.packing import unpack_list
from cutwatch.gateway.anomaly import hop_score, region_of
from cutwatch.gateway.caller import Caller
from cutwatch.gateway.feeds import NetworkFeed, WearFeed
from cutwatch.gateway.history import History
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.quality import QualityReader
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import ANOMALY, QUALITY, Service
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.feature_extraction_pb2 import ExtractJob

# Its jobs wait behind all live ones. Past this many, the services are too busy for it.
MAX_OPEN_COMPARISONS = 8

Comparison = Callable[[], Awaitable[bool | None]]
"""Whether the candidate agrees, or None if it failed."""


class Shadow:
    def __init__(
        self, profile: LoadedProfile, history: History, caller: Caller, observer: Observer
    ) -> None:
        self._profile, self._history, self._observer = profile, history, observer
        self._caller = caller.patient()
        shadows, layout = profile.shadows, profile.layout
        self._feeds = {k: NetworkFeed(b, layout) for k, b in shadows.items() if k != "wear"}
        self._wear = WearFeed(shadows["wear"], layout) if "wear" in shadows else None
        self._reader = QualityReader(shadows["quality"]) if "quality" in shadows else None
        self._open: set[asyncio.Task[None]] = set()

    def compare_hop(self, decision: pb.Decision) -> None:
        if decision.HasField("anomaly") and (job := self._window("anomaly", decision.hop)):
            self._start("anomaly", partial(self._same_region, job, decision.anomaly))
        cutting = decision.HasField("quality") and decision.phase == pb.PHASE_CUTTING
        if cutting and (job := self._window("quality", decision.hop)):
            self._start("quality", partial(self._same_classes, job, decision.quality))

    def compare_cut(self, hops: range, verdict: pb.WearVerdict) -> None:
        feed, history = self._wear, self._history
        if feed is None or len(hops) < feed.min_hops or hops.start < history.first_hop:
            return
        if not history.faults(hops.start, hops.stop, feed.channels):
            self._start("wear", partial(self._same_wear, feed.job(history, hops), verdict))

    def _window(self, kind: str, hop: int) -> WindowJob | None:
        feed = self._feeds.get(kind)
        if feed is None or hop < feed.first_hop or feed.faults(self._history, hop):
            return None
        return feed.job(self._history, range(hop, hop + 1), self._caller.machine)

    def _start(self, kind: str, comparison: Comparison) -> None:
        count = partial(self._observer.count_shadow, kind, self._profile.shadows[kind].version)

        async def compare() -> None:
            count({True: "agreed", False: "disagreed", None: "failed"}[await comparison()])

        if len(self._open) >= MAX_OPEN_COMPARISONS:
            count("skipped")
        else:
            self._open.add(task := asyncio.create_task(compare()))
            task.add_done_callback(self._open.remove)

    async def _ask(self, service: Service, job: WindowJob) -> Any:
        call = self._caller.submit(service, job)
        await call.done
        return call.result

    async def _same_region(self, job: WindowJob, served: pb.AnomalyVerdict) -> bool | None:
        """Each by its own score, before the preceding second settles the boundary region."""
        if (result := await self._ask(ANOMALY, job)) is None:
            return None
        profile, score = self._profile, hop_score(unpack_list(result.scores))
        ours = region_of(served.score, profile.bundles["anomaly"].manifest.epsilon)
        return ours == region_of(score, profile.shadows["anomaly"].manifest.epsilon)

    async def _same_classes(self, job: WindowJob, served: pb.QualityVerdict) -> bool | None:
        if (result := await self._ask(QUALITY, job)) is None or self._reader is None:
            return None
        candidate = pb.QualityVerdict()
        self._reader.describe(candidate, unpack_list(result.probabilities), idle=False)
        ours, theirs = ({h.name: h.label for h in verdict.heads} for verdict in (served, candidate))
        return ours.items() <= theirs.items()

    async def _same_wear(self, job: ExtractJob, served: pb.WearVerdict) -> bool | None:
        calls: list[Call] = []
        await self._caller.judge_wear(job, self._profile.shadows["wear"].version, calls)
        return None if calls[-1].failure else bool(calls[-1].result.verdict.wear == served.wear)
