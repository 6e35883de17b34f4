"""Joins the services' answers for one hop into its decision."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from cutwatch.client.packing import unpack_list
from cutwatch.gateway.alarms import ANOMALY
from cutwatch.gateway.anomaly import REGION_REASONS, AnomalyReader
from cutwatch.gateway.cuts import CutTracker
from cutwatch.gateway.dispatch import Run, unreadable
from cutwatch.gateway.evidence import RESTING, Evidence
from cutwatch.gateway.feeds import Feeds, NetworkFeed
from cutwatch.gateway.history import History
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.quality import QualityReader, objections
from cutwatch.gateway.reasons import conclude, status_of
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.timeline import Mark
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.gateway.tools import Tools
from cutwatch.runtime.calls import Call
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.signal_pb2 import MachineEvent, SensorRemounted, ToolReplaced

STALE = pb.Reason(code=pb.REASON_CODE_LATE, text="the window was too old to judge when it came")
NO_MODEL = pb.Reason(code=pb.REASON_CODE_NO_MODEL, text="the profile names no bundle to judge by")


@dataclass(slots=True)
class Draft:
    """A decision that lacks only its tool state and its status."""

    decision: pb.Decision
    reasons: list[pb.Reason]
    sounded: pb.Alarm | None = None
    """The anomaly alarm, if its cause came in this hop."""


class Decider:
    def __init__(
        self,
        profile: LoadedProfile,
        feeds: Feeds,
        state: SharedState,
        history: History,
        logbook: Logbook,
        tolerances: Tolerances,
        is_recording: bool,
    ) -> None:
        self._layout, self._simulated = profile.layout, profile.settings.simulated
        self._feeds, self._state, self._history = feeds, state, history
        self._logbook, self._tolerances = logbook, tolerances
        self._tools = Tools(logbook.facts, tolerances)
        self._quality = QualityReader(profile.quality) if profile.quality else None
        self._anomaly = (
            AnomalyReader(profile.anomaly, self._layout, state) if profile.anomaly else None
        )
        self._evidence = Evidence(profile, state, history, logbook)
        self._has_model = bool(feeds.quality or feeds.anomaly or feeds.wear)
        self.cuts = CutTracker(
            profile, feeds, state, self._quality, self._tools, tolerances, is_recording
        )

    def apply(self, mark: Mark, hop: int) -> None:
        state = self._state.now
        if mark.origin_ns is not None:
            state.origin_ns = mark.origin_ns
        if mark.context is not None:
            state.context.CopyFrom(mark.context)
        tools = (ToolReplaced(tool=name or state.context.tool) for name in mark.replaced_tools)
        sensors = (SensorRemounted(channel=name) for name in mark.remounted_sensors)
        events = [MachineEvent(tool_replaced=tool) for tool in tools]
        for event in events + [MachineEvent(sensor_remounted=sensor) for sensor in sensors]:
            self.make_way_for(event)
            time_ns = state.origin_ns + hop * self._layout.hop_ms * 10**6
            by = pb.Signature(time_ns=time.time_ns())
            self._logbook.take(event, by, time_ns, place=f"{state.stream_id}/{hop}")
        if mark.context is not None:
            self.cuts.close_for_other_work(mark.context)

    def make_way_for(self, event: MachineEvent) -> None:
        """What the stream has seen so far is of the old edge, or the old mounting."""
        state, tool = self._state.now, event.tool_replaced.tool
        if event.HasField("sensor_remounted"):
            state.evidence.anomalous_s = 0
            return
        self.cuts.close_for_new_tool(tool)
        for pending in state.pending:
            pending.updates_tool &= pending.report.context.tool != tool

    def draft(self, decision: pb.Decision, hop: int, run: Run, segmentation: Call) -> Draft:
        self._identify(decision, hop)
        draft = Draft(decision, self._history.faults(hop, hop + 1))
        if segmentation.failure:
            draft.reasons.append(segmentation.failure)
        else:
            decision.phase = segmentation.result.phases[hop - run.hops.start]
        if decision.phase == pb.PHASE_UNSPECIFIED:
            draft.reasons += self._feeds.segmentation.obstacles(
                self._history, hop, decision.context
            )
        self.cuts.follow(decision)
        if hop >= self._feeds.first_hop:
            self._add_quality(draft, run)
            self._add_anomaly(draft, run)
        self._add_alarm(draft)
        if run.stale:
            draft.reasons.append(STALE)
        if not self._has_model:
            draft.reasons.append(NO_MODEL)
        self.cuts.tally(decision, draft.reasons)
        return draft

    def finish(self, draft: Draft) -> None:
        decision, reasons = draft.decision, draft.reasons
        if self._feeds.wear:
            reasons += self._tools.describe(decision)
        conclude(decision, self._evidence.latched(reasons))
        decision.able_to_monitor = pb.STATUS_CANNOT_JUDGE not in map(status_of, reasons)
        self._evidence.weigh_blindness(decision)

    def _identify(self, decision: pb.Decision, hop: int) -> None:
        state = self._state.now
        decision.machine, decision.stream_id, decision.hop = state.machine, state.stream_id, hop
        decision.time_ns = state.origin_ns + (hop + 1) * self._layout.hop_ms * 10**6
        decision.simulated, decision.armed = self._simulated, self._logbook.arming.armed
        if state.HasField("context"):
            decision.context.CopyFrom(state.context)
        for group in self._layout.groups:
            span = decision.samples.add()
            span.rate_hz, span.start, span.end = group.rate_hz, group.edge(hop), group.edge(hop + 1)

    def _add_quality(self, draft: Draft, run: Run) -> None:
        feed, decision = self._feeds.quality, draft.decision
        if feed is None or self._quality is None:
            return
        if faults := feed.faults(self._history, decision.hop):
            draft.reasons += faults
            return
        row = _answer(draft, run, run.quality, "probabilities")
        if row is None or not _finite(draft, feed, row):
            return
        self._quality.describe(decision.quality, row, decision.phase == pb.PHASE_IDLE)
        # A window that reaches out of the cut says little about the part.
        if self.cuts.holds_window(decision, feed.oldest_hop(decision.hop)):
            self.cuts.add_quality(row)
            accepted = self._tolerances.of(decision.context).accepted
            draft.reasons += objections(decision.quality, accepted)

    def _add_anomaly(self, draft: Draft, run: Run) -> None:
        feed, decision = self._feeds.anomaly, draft.decision
        if feed is None or self._anomaly is None:
            return
        faults = feed.faults(self._history, decision.hop)
        draft.reasons += faults
        if row := _answer(draft, run, run.anomaly, "scores"):
            scores = dict(zip(feed.channels, row, strict=True))
            for channel in unreadable(faults) if faults else ():
                del scores[channel]
            if scores and _finite(draft, feed, scores.values()):
                score = self._anomaly.judge(decision, scores, trusted=not faults)
                if decision.context.execution not in RESTING:
                    draft.sounded = self._evidence.weigh_anomaly(
                        decision, scores, score, not faults
                    )

    def _add_alarm(self, draft: Draft) -> None:
        decision = draft.decision
        # Without a bundle, an alarm from before could never end.
        if decision.context.execution in RESTING or self._anomaly is None:
            self._evidence.rest(decision)
        if alarm := self._logbook.alarms.open.get(ANOMALY):
            decision.alarm_id = alarm.alarm_id
        if alarm and alarm.active:
            seen = self._state.now.evidence.seen
            draft.reasons.append(seen if seen.code else alarm.reason)
        elif decision.anomaly.region in REGION_REASONS:
            draft.reasons.append(REGION_REASONS[decision.anomaly.region])


def _answer(draft: Draft, run: Run, call: Call | None, field: str) -> list[float] | None:
    """A network's outputs for the draft's hop. No call means a stale run or unreadable inputs."""
    if call is None:
        return None
    if call.failure:
        draft.reasons.append(call.failure)
        return None
    values = unpack_list(getattr(call.result, field))
    width = len(values) // len(run.hops)
    start = width * (draft.decision.hop - run.hops.start)
    return values[start : start + width]


def _finite(draft: Draft, feed: NetworkFeed, values: Iterable[float]) -> bool:
    if math.isfinite(sum(values)):
        return True
    text = f"bundle {feed.version} gave NaN for this window"
    draft.reasons.append(pb.Reason(code=pb.REASON_CODE_SERVICE_FAILED, text=text))
    return False
