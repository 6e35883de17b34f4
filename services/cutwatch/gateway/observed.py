"""How often a machine has alarmed, and how often it may in truth."""

import math
import time

from cutwatch.gateway.facts import Facts
from cutwatch.v1.floor_pb2 import ObservedRate
from cutwatch.v1.store_pb2 import Observation

KEY = "observation"
WEEK_S = 7 * 86_400
CONFIDENCE = 0.95


def upper_count(seen: int) -> float:
    """The Poisson mean under which so few would be seen only 5% of the time."""

    def chance(mean: float) -> float:
        near = range(max(0, seen - 20 * math.isqrt(seen) - 20), seen + 1)  # the rest add nothing
        return sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in near)

    low, high = float(seen), seen + 4 * math.sqrt(seen + 1)
    while high - low > 1e-5 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if chance(middle) > 1 - CONFIDENCE else (low, middle)
    return high


class Observed:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.model = ""
        """The anomaly bundle and the threshold in use."""
        self.unsaved_s = 0.0

    def use(self, model: str) -> None:
        if model != self.model:
            self.add()
            self.model = model

    def _under(self, model: str) -> Observation:
        counts = self._facts.get(KEY).observation
        return counts if counts.model == model else Observation(model=model)

    def add(self, alarms: int = 0) -> None:
        if self.unsaved_s or alarms:
            self._put(self._under(self.model), alarms=alarms, watched_s=self.unsaved_s)
            self.unsaved_s = 0

    def excuse(self, raised_ns: int, true_faults: int) -> None:
        """`raised_ns` is by the gateway's clock."""
        counts = self._facts.get(KEY).observation
        if true_faults and 0 < counts.since_ns <= raised_ns:
            self._put(counts, true_faults=true_faults)

    def restart(self) -> None:
        self.unsaved_s = 0
        self._put(Observation(model=self.model))

    def _put(
        self, counts: Observation, alarms: int = 0, true_faults: int = 0, watched_s: float = 0
    ) -> None:
        # A second early, so that it holds the alarm which may be what starts it.
        since_ns = counts.since_ns or time.time_ns() - round((watched_s + bool(alarms)) * 1e9)
        observation = Observation(
            model=counts.model,
            since_ns=since_ns,
            watched_s=counts.watched_s + watched_s,
            alarms=counts.alarms + alarms,
            true_faults=max(0, counts.true_faults + true_faults),
        )
        self._facts.put(KEY, observation=observation)

    def rate(self, model: str, budget_per_week: float) -> ObservedRate:
        counts = self._under(model)
        rate = ObservedRate(
            since_ns=counts.since_ns,
            watched_s=counts.watched_s + self.unsaved_s * (model == self.model),
            false_alarms=max(0, counts.alarms - counts.true_faults),
            budget_per_week=budget_per_week,
        )
        if weeks := rate.watched_s / WEEK_S:
            rate.per_week = rate.false_alarms / weeks
            rate.upper_per_week = upper_count(rate.false_alarms) / weeks
        return rate
