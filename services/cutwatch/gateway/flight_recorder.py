"""Hands a live stream's cut reports to the store, with the signal of cuts and around alarms."""

import json
import math
import time
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from cutwatch.gateway.budget import needed_by
from cutwatch.gateway.cuts import block_start, unfinished_reports
from cutwatch.gateway.feeds import block_hops
from cutwatch.gateway.history import History
from cutwatch.runtime import limits
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.profile import SpindleRule
from cutwatch.runtime.trained import profile_content
from cutwatch.store.ids import cut_event_id
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.floor_pb2 import Recording
from cutwatch.v1.store_pb2 import Entry

if TYPE_CHECKING:  # judging a recording needs no SQLAlchemy
    from cutwatch.store.journal import Journal

BEFORE_ALARM_S, AFTER_ALARM_S = 10, 5
UNCLEAR_SHARE = 0.2


def signals_json(profile: LoadedProfile) -> str:
    return json.dumps(profile_content(profile.settings.signals()))


class FlightRecorder:
    def __init__(
        self, machine: str, history: History, journal: Journal, profile: LoadedProfile
    ) -> None:
        self._machine, self._history, self._journal = machine, history, journal
        self._alarm: pb.Alarm | None = None
        self._scores: deque[float] = deque()
        self._end_hop = 0
        self._earlier_block = ("", 0, 0)
        self.use(profile)

    def use(self, profile: LoadedProfile) -> None:
        layout, rule = profile.layout, profile.settings.segmentation
        self._hop_s, self._signals_json = layout.hop_s, signals_json(profile)
        self._epsilon = profile.anomaly.manifest.epsilon if profile.anomaly else 0
        self._block_hops = block_hops(layout, profile.settings.block_s)
        self._most_hops = limits.MAX_RECORDING_BYTES // layout.hop_bytes
        self._after_hops = min(layout.hops(AFTER_ALARM_S), self._most_hops // 3)
        before_hops = layout.hops(BEFORE_ALARM_S + needed_by(profile))
        self._before_hops = min(before_hops, self._most_hops - self._after_hops) * bool(
            profile.anomaly
        )
        self._scores = deque(self._scores, self._before_hops + self._after_hops)
        # So that the rule finds the same cut again in its recording.
        self._lead_hops = layout.hops(rule.smoothing_s) + 1 if isinstance(rule, SpindleRule) else 0

    def oldest_hop(self, state: Checkpoint) -> int:
        """The samples before this will not be recorded."""
        around = self._alarm.hop + 1 if self._alarm else state.next_hop
        hops = [around - max(self._before_hops, self._lead_hops)]
        return min(hops + [self._hops_of(report).start for report in unfinished_reports(state)])

    def follow(self, decision: pb.Decision, sounded: pb.Alarm | None) -> None:
        if sounded and sounded.occurrences == 1:
            self.finish_alarm()
            self._alarm = sounded
        self._scores.append(decision.anomaly.score if decision.HasField("anomaly") else math.nan)
        self._end_hop = decision.hop + 1
        if self._alarm and decision.hop >= self._alarm.hop + self._after_hops:
            self.finish_alarm()

    def finish_alarm(self) -> None:
        """Saves the alarm's signal, as far as it has come."""
        alarm, self._alarm = self._alarm, None
        if alarm is None:
            return
        raised, end = alarm.hop + 1, self._end_hop
        start = max(raised - self._before_hops, self._history.first_hop, end - len(self._scores))
        recording = self._recording(alarm.alarm_id, range(start, end), raised, alarm.time_ns)
        recording.scores[:] = list(self._scores)[start - end :]
        evidence = np.r_[0, np.nan_to_num(2 * np.array(recording.scores) - 1).cumsum()]
        before, after = evidence[: raised - start], evidence[raised - start :]
        recording.evidence_from_s = self._hop_s * (len(before) - 1 - before[::-1].argmin())
        recording.evidence_until_s = recording.event_s + self._hop_s * after.argmax()
        self._store(recording=recording)

    def keep_cut(self, report: pb.CutReport) -> None:
        self._store(cut=report)
        is_unclear, hops = self._is_unclear(report), self._hops_of(report)
        held = range(max(hops.start, self._history.first_hop), hops.stop)
        if not held:
            return
        start = block_start(report, self._block_hops)
        start_ns = report.end_time_ns - round((report.end_hop - start) * self._hop_s * 1e9)
        recording = self._recording(cut_event_id(report), held, start, start_ns)
        recording.partial = held.start > start
        if is_unclear:
            self._store(recording=recording)
        else:
            self._journal.add_recent(recording)

    def _hops_of(self, report: pb.CutReport) -> range:
        start = block_start(report, self._block_hops) - self._lead_hops
        return range(max(start, report.end_hop - self._most_hops), report.end_hop)

    def _is_unclear(self, report: pb.CutReport) -> bool:
        """A long cut's counts run on, so each block is taken less the one before it."""
        summary, (cut_id, *earlier) = report.anomaly, self._earlier_block
        counts = (summary.judged_hops, summary.unclear_hops + summary.anomalous_hops)
        self._earlier_block = (report.cut_id, *counts)
        judged, doubtful = np.subtract(counts, earlier if cut_id == report.cut_id else 0)
        return bool(doubtful and doubtful >= UNCLEAR_SHARE * judged)

    def _recording(self, event_id: str, hops: range, event_hop: int, event_ns: int) -> Recording:
        event_s = (event_hop - hops.start) * self._hop_s
        return Recording(
            machine=self._machine,
            event_id=event_id,
            signals_json=self._signals_json,
            blocks=self._history.blocks(hops),
            start_time_ns=event_ns - round(event_s * 1e9),
            event_s=event_s,
            epsilon=self._epsilon,
        )

    def _store(self, **kind: Any) -> None:
        self._journal.add(Entry(machine=self._machine, revised_ns=time.time_ns(), **kind))
