"""From the RoughLSTM's scores to its three regions."""

from collections.abc import Collection
from statistics import fmean

from cutwatch.gateway.state import SharedState
from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.layout import Layout
from cutwatch.v1 import decision_pb2 as pb

PRECEDING_S = 1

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


class AnomalyReader:
    def __init__(self, bundle: Bundle[AnomalyManifest], layout: Layout, state: SharedState) -> None:
        self._version, self._epsilon, self._state = bundle.version, bundle.manifest.epsilon, state
        self._preceding_hops = layout.hops(PRECEDING_S)

    def judge(self, decision: pb.Decision, scores: dict[str, float], trusted: bool) -> float:
        """Give a decision its verdict, and return the hop's score.

        `scores` has the readable channels. Unless all are `trusted`, they can show that something
        is wrong, but not that all is well.
        """
        score = hop_score(scores.values())
        evidence = self._state.now.evidence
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
        evidence.scores[:] = [*preceding, score][-self._preceding_hops :]
        return score

    @staticmethod
    def _second_opinion(scores: dict[str, float], preceding: list[float]) -> float:
        """The other axes and the preceding second, in equal parts."""
        across = fmean(scores.values())
        return (across + fmean(preceding)) / 2 if preceding else across
