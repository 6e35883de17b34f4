"""From scores on validation data to the limits that turn a score into a verdict."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwatch.training.trace import Trace

EPSILONS = np.arange(5, 41) / 100
MAX_GOOD_ANOMALOUS = 0.01
MAX_GOOD_UNCLEAR = 0.1
# Hops are far from independent; stretches of this length are taken to be.
STRETCH_S = 5
LEAST_DRIFT = 0.05


def calibrated_epsilon(good_scores: np.ndarray) -> float:
    """The narrowest band that keeps false flags rare, as long as it leaves little unclear."""
    leads = good_scores[np.isfinite(good_scores)] - 0.5
    for epsilon, wider in pairwise(EPSILONS):
        rare = np.count_nonzero(leads > epsilon) <= MAX_GOOD_ANOMALOUS * len(leads)
        if rare or np.mean(np.abs(leads) <= wider) > MAX_GOOD_UNCLEAR:
            return float(epsilon)
    return float(EPSILONS[-1])


def good_walk(good: Sequence[Trace]) -> dict[str, float]:
    """How the evidence for an alarm moves on good recordings. A budget makes it a threshold."""
    hop_s = good[0].hop_s
    leads = [2 * scores[np.isfinite(scores)] - 1 for scores in (np.array(t.scores) for t in good)]
    stretches = [
        part * hop_s
        for lead in leads
        for part in np.array_split(lead, max(1, round(len(lead) * hop_s / STRETCH_S)))
    ]
    sums = np.array([stretch.sum() for stretch in stretches])
    lengths_s = hop_s * np.array([len(stretch) for stretch in stretches])
    total_s = max(hop_s, lengths_s.sum())
    slope = sums.sum() / total_s
    return {
        "good_drift": float(np.clip(-slope, LEAST_DRIFT, 1)),
        "good_variance": float(np.square(sums - slope * lengths_s).sum() / total_s),
    }


def recording_score(good: Sequence[Trace], bad: Sequence[Trace]) -> float:
    """The middle of the gap that best parts the labels; of equally good gaps, the widest."""
    of_good, of_bad = (np.array([trace.mean_score for trace in side]) for side in (good, bad))

    def merit(gap: tuple[float, float]) -> tuple[float, float]:
        return float(np.mean(of_bad > gap[0]) - np.mean(of_good > gap[0])), gap[1] - gap[0]

    return float(np.mean(max(pairwise(np.unique([0, *of_good, *of_bad, 1])), key=merit)))
