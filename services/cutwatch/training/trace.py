"""What one bundle made of a recording, kept small enough for one of any length."""

import math
import sys
from array import array
from collections.abc import Iterable

from cutwatch.gateway.reasons import status_of
from cutwatch.runtime.bundles import Manifest
from cutwatch.runtime.profile import rule_channel
from cutwatch.v1 import decision_pb2 as pb


class Trace:
    def __init__(self, manifest: Manifest, notes: list[str]) -> None:
        self.notes = notes
        """What was assumed or changed in reading the recording."""
        self.hop_s = manifest.signals.hop_ms / 1000
        self._read = {"", *manifest.inputs, rule_channel(manifest.signals.segmentation)}
        # One item for each decision.
        self.hops, self.statuses, self.regions = array("q"), array("q"), array("q")
        self.scores = array("d")
        """NaN for a hop with no anomaly verdict."""
        self.channel_scores = {name: array("d") for name in manifest.inputs}
        self.labels: dict[str, dict[int, str]] = {}
        """For each quality head, the class of each hop that has one."""
        self.cuts: list[pb.CutReport] = []
        self.alarms_s: list[float] = []
        """When each alarm was raised."""
        self.obstacle: str | None = None
        """The first thing that kept the model from judging a hop."""
        self.sensor_faults: dict[str, str] = {}
        """In words, by channel, whether the model reads it or not."""

    def add(self, output: pb.Output) -> None:
        if output.HasField("decision"):
            self._add_decision(output.decision)
        elif output.cut_report.final:
            self.cuts.append(pb.CutReport.FromString(output.cut_report.SerializeToString()))
        elif output.alarm.state == pb.ALARM_STATE_RAISED:
            self.alarms_s.append((output.alarm.hop + 1) * self.hop_s)

    def _add_decision(self, decision: pb.Decision) -> None:
        self.hops.append(decision.hop)
        self.statuses.append(decision.status)
        self.regions.append(decision.anomaly.region)
        self.scores.append(decision.anomaly.score if decision.HasField("anomaly") else math.nan)
        for name, scores in self.channel_scores.items():
            scores.append(decision.anomaly.channel_scores.get(name, math.nan))
        for head in decision.quality.heads:
            self.labels.setdefault(head.name, {})[decision.hop] = sys.intern(head.label)
        self.obstacle = self.obstacle or self.obstacle_among(decision.reasons)
        for reason in decision.reasons:
            if reason.channel and status_of(reason) == pb.STATUS_CANNOT_JUDGE:
                self.sensor_faults.setdefault(reason.channel, reason.text)

    def obstacle_among(self, reasons: Iterable[pb.Reason]) -> str | None:
        """A fault on a channel that the model does not read is none."""
        blocking = (r for r in reasons if status_of(r) == pb.STATUS_CANNOT_JUDGE)
        return next((reason.text for reason in blocking if reason.channel in self._read), None)

    @property
    def mean_score(self) -> float:
        """A hop with no verdict counts as 0, so that the few that have one cannot speak for all."""
        return sum(score for score in self.scores if not math.isnan(score)) / max(1, len(self.hops))
