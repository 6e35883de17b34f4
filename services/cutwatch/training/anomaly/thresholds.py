"""From scores on validation data to the limits that turn a score into a verdict."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwatch.gateway.anomaly import EVIDENCE_S
from cutwatch.training.trace import Trace

EPSILONS = np.arange(5, 41) / 100
MAX_GOOD_ANOMALOUS = 0.01
MAX_GOOD_UNCLEAR = 0.1
ALARM_MARGIN = 0.05
ALARM_SCORES = (0.6, 0.95)


def calibrated_epsilon(good_scores: np.ndarray) -> float:
    """The narrowest band that keeps false flags rare, as long as it leaves little unclear."""
    leads = good_scores[np.isfinite(good_scores)] - 0.5
    for epsilon, wider in pairwise(EPSILONS):
        rare = np.count_nonzero(leads > epsilon) <= MAX_GOOD_ANOMALOUS * len(leads)
        if rare or np.mean(np.abs(leads) <= wider) > MAX_GOOD_UNCLEAR:
            return float(epsilon)
    return float(EPSILONS[-1])


def alarm_score(good: Sequence[Trace]) -> float:
    """Just above all that good recordings reach."""
    span = max(1, round(EVIDENCE_S / good[0].hop_s))
    levels = (np.convolve([0, *np.nan_to_num(t.scores)], np.ones(span) / span) for t in good)
    return float(np.clip(max(level.max() for level in levels) + ALARM_MARGIN, *ALARM_SCORES))


def recording_score(good: Sequence[Trace], bad: Sequence[Trace]) -> float:
    """The middle of the gap that best parts the labels; of equally good gaps, the widest."""
    of_good, of_bad = (np.array([trace.mean_score for trace in side]) for side in (good, bad))

    def merit(gap: tuple[float, float]) -> tuple[float, float]:
        return float(np.mean(of_bad > gap[0]) - np.mean(of_good > gap[0])), gap[1] - gap[0]

    return float(np.mean(max(pairwise(np.unique([0, *of_good, *of_bad, 1])), key=merit)))
