"""From a budget of false alarms to the evidence that an alarm needs.

Evidence is a CUSUM: each hop adds (2 * score - 1) times its length, and the sum stops at 0.
"""

import math

from cutwatch.gateway.observed import WEEK_S
from cutwatch.runtime.bundles import AnomalyManifest
from cutwatch.runtime.loaded import LoadedProfile

# However quiet the good recordings were, a knock is no alarm.
LEAST_EVIDENCE_S = 0.6


def evidence_needed_s(manifest: AnomalyManifest, false_alarms_per_week: float) -> float:
    """The level that a random walk like the good recordings' reaches that often, after Wald.

    With r = 2 * drift / variance, it reaches a level h every exp(r * h) / (r * drift) seconds.
    """
    if not manifest.good_variance:
        return LEAST_EVIDENCE_S
    rate = 2 * manifest.good_drift / manifest.good_variance
    between_s = WEEK_S / false_alarms_per_week
    return max(LEAST_EVIDENCE_S, math.log1p(rate * manifest.good_drift * between_s) / rate)


def needed_by(profile: LoadedProfile) -> float:
    budget = profile.settings.false_alarms_per_week
    return evidence_needed_s(profile.anomaly.manifest, budget) if profile.anomaly else 0


def model_of(profile: LoadedProfile) -> str:
    """What an observed rate of false alarms holds for."""
    return f"{profile.anomaly.version} {needed_by(profile):.3f}" if profile.anomaly else ""
