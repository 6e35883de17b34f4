"""From the RoughLSTM's scores to its three regions, and from lasting evidence to alarms."""

from collections.abc import Collection
from statistics import fmean

from cutwatch.gateway.state import SharedState
from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.layout import Layout
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import AlarmEvidence

EVIDENCE_S = 1
CALM_S = 3

REGION_REASONS = {
    pb.REGION_ANOMALOUS: pb.Reason(
        code=pb.REASON_CODE_ANOMALY_SUSPECTED, text="the vibration looks abnormal in this hop"
    ),
    pb.REGION_BOUNDARY: pb.Reason(
        code=pb.REASON_CODE_ANOMALY_UNCLEAR, text="the vibration is neither normal nor abnormal"
    ),
}


def hop_score(axes: Collection[float]) -> float:
    """The mean is the steadier, but a fault may show on one axis only.

    So the worst axis also counts alone, by how far "anomalous" leads "normal" on it.
    """
    return max(sum(axes) / len(axes), 2 * max(axes) - 1)


def region_of(score: float, epsilon: float) -> pb.Region.ValueType:
    if score > 0.5 + epsilon:
        return pb.REGION_ANOMALOUS
    return pb.REGION_NORMAL if score < 0.5 - epsilon else pb.REGION_BOUNDARY


class AnomalyWatch:
    def __init__(self, bundle: Bundle[AnomalyManifest], layout: Layout, state: SharedState) -> None:
        self._version, self._state = bundle.version, state
        self._epsilon, self._alarm_score = bundle.manifest.epsilon, bundle.manifest.alarm_score
        self._evidence_hops, self._calm_hops = layout.hops(EVIDENCE_S), layout.hops(CALM_S)

    @property
    def _evidence(self) -> AlarmEvidence:
        return self._state.now.evidence

    def judge(
        self, decision: pb.Decision, scores: dict[str, float], trusted: bool
    ) -> pb.Alarm | None:
        """Give a decision its verdict, and return the alarm that changed, if one did.

        `scores` has the readable channels. Unless all are `trusted`, they can show that something
        is wrong, but not that all is well.
        """
        score = hop_score(scores.values())
        evidence = self._evidence
        preceding = evidence.scores[:]
        region = region_of(score, self._epsilon)
        if region == pb.REGION_BOUNDARY:
            region = region_of(self._second_opinion(scores, preceding), self._epsilon)
        if trusted or region == pb.REGION_ANOMALOUS:
            verdict = decision.anomaly
            verdict.bundle_version, verdict.score, verdict.region = self._version, score, region
            verdict.certainty = abs(score - 0.5) / self._epsilon
            channel_scores = verdict.channel_scores
            for channel, its_score in scores.items():  # faster than `update`
                channel_scores[channel] = its_score
        recent = [*preceding, score][-self._evidence_hops :]
        evidence.scores[:] = recent
        level = sum(recent) / self._evidence_hops
        if evidence.HasField("raised"):
            return self._clear_if_calm(decision, trusted and level < 0.5)
        if level > self._alarm_score:
            return self._raise(decision, scores, level)
        return None

    @staticmethod
    def _second_opinion(scores: dict[str, float], preceding: list[float]) -> float:
        """The other axes and the preceding second, in equal parts."""
        across = fmean(scores.values())
        return (across + fmean(preceding)) / 2 if preceding else across

    def _raise(self, decision: pb.Decision, scores: dict[str, float], level: float) -> pb.Alarm:
        # A network that reads all axes together gives them one score.
        worst = [name for name, score in scores.items() if score == max(scores.values())]
        text = f"abnormal signal, most on {', '.join(worst)} (score {level:.2f})"
        alarm = pb.Alarm(
            alarm_id=f"{decision.machine}/{decision.stream_id}/alarm-{decision.hop}",
            state=pb.ALARM_STATE_RAISED,
            machine=decision.machine,
            stream_id=decision.stream_id,
            hop=decision.hop,
            time_ns=decision.time_ns,
            reason=pb.Reason(code=pb.REASON_CODE_ANOMALY, text=text, channel=worst[0]),
            context=decision.context,
        )
        self._evidence.raised.CopyFrom(alarm)
        self._evidence.calm_hops = 0
        return alarm

    def _clear_if_calm(self, decision: pb.Decision, calm: bool) -> pb.Alarm | None:
        self._evidence.calm_hops = self._evidence.calm_hops + 1 if calm else 0
        if self._evidence.calm_hops < self._calm_hops:
            return None
        alarm = pb.Alarm()
        alarm.CopyFrom(self._evidence.raised)
        alarm.state, alarm.hop, alarm.time_ns = (
            pb.ALARM_STATE_CLEARED,
            decision.hop,
            decision.time_ns,
        )
        self._evidence.ClearField("raised")
        return alarm
