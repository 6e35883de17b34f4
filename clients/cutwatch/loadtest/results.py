"""What one trial measured, and its summary."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.client import CutReport, Decision
from cutwatch.v1 import decision_pb2 as pb

# Beyond this, the generator's own delay is much of any latency goal.
MAX_LAG_MS = 10
STAGE_FIELDS = ("queue_us", "transit_us", "compute_us", "batch_size")


def _floats() -> array[float]:
    return array("f")


@dataclass
class Trial:
    machines: int
    seconds: float
    expected: int = 0
    cuts: int = 0
    due_s: array[float] = field(default_factory=_floats)
    latencies_ms: array[float] = field(default_factory=_floats)
    inside_ms: array[float] = field(default_factory=_floats)
    """The part of each latency that the gateway saw."""
    lags_ms: array[float] = field(default_factory=_floats)
    """How late each chunk was sent."""
    stages: dict[str, array[float]] = field(default_factory=lambda: defaultdict(_floats))
    """By service: rows of `STAGE_FIELDS`, end to end."""
    cut_services: set[str] = field(default_factory=set)
    unjudged: Counter[str] = field(default_factory=Counter)
    """By cause."""
    generator_cpu_s: float = 0
    server_cpu_s: dict[str, float] = field(default_factory=dict)
    server_bytes: dict[str, int] = field(default_factory=dict)

    def add_decision(self, decision: Decision, due_s: float, latency_s: float) -> None:
        self.due_s.append(due_s)
        self.latencies_ms.append(1000 * latency_s)
        self.inside_ms.append(decision.message.total_us / 1000)
        self._add_stages(decision.message)
        if not decision.able_to_monitor:
            reasons = decision.message.reasons
            self.unjudged[next(r for r in reasons if r.code // 100 != pb.STATUS_ALARM).text] += 1

    def add_cut(self, report: CutReport) -> None:
        self.cuts += 1
        self.cut_services.update(stage.service for stage in report.message.stages)
        self._add_stages(report.message)

    def _add_stages(self, verdict: pb.Decision | pb.CutReport) -> None:
        for s in verdict.stages:
            self.stages[s.service].extend((s.queue_us, s.transit_us, s.compute_us, s.batch_size))


@dataclass(frozen=True)
class Stage:
    """Means, and the 99th percentile of the three parts together."""

    queue_ms: float
    transit_ms: float
    compute_ms: float
    batch_size: float
    p99_ms: float


@dataclass(frozen=True)
class Generator:
    kept_up: bool
    lag_p99_ms: float | None
    lag_max_ms: float | None
    cores: float


@dataclass(frozen=True)
class Servers:
    cores: float
    cpu_ms_per_decision: float
    memory_mb: float
    cores_by_service: dict[str, float]
    memory_mb_by_service: dict[str, float]


@dataclass(frozen=True)
class Summary:
    """A latency is None if no decision came."""

    machines: int
    seconds: float
    decisions: int
    missing: int
    unjudged: int
    cuts: int
    p50_ms: float | None
    p99_ms: float | None
    p999_ms: float | None
    max_ms: float | None
    outside_gateway_p50_ms: float | None
    unjudged_causes: dict[str, int]
    stages: dict[str, Stage]
    generator: Generator
    servers: Servers | None

    def shortfall(self, goal_ms: float) -> str | None:
        """Why the goal is missed, if it is."""
        if self.missing or self.p99_ms is None:
            return f"{self.missing} decisions are missing"
        if self.unjudged:
            return f"{self.unjudged} decisions are unjudged"
        return f"p99 is {self.p99_ms:.1f} ms" if self.p99_ms > goal_ms else None


def summarise(trial: Trial) -> Summary:
    latencies_ms, lag_p99_ms = trial.latencies_ms, _quantile(trial.lags_ms, 0.99)
    cuts_last = sorted(trial.stages.items(), key=lambda item: item[0] in trial.cut_services)
    return Summary(
        machines=trial.machines,
        seconds=trial.seconds,
        decisions=len(latencies_ms),
        missing=trial.expected - len(latencies_ms),
        unjudged=trial.unjudged.total(),
        cuts=trial.cuts,
        p50_ms=_quantile(latencies_ms, 0.5),
        p99_ms=_quantile(latencies_ms, 0.99),
        p999_ms=_quantile(latencies_ms, 0.999),
        max_ms=_quantile(latencies_ms, 1),
        outside_gateway_p50_ms=_quantile(np.subtract(latencies_ms, trial.inside_ms), 0.5),
        unjudged_causes=dict(trial.unjudged.most_common(5)),
        stages={service: _stage(values) for service, values in cuts_last},
        generator=Generator(
            kept_up=lag_p99_ms is not None and lag_p99_ms <= MAX_LAG_MS,
            lag_p99_ms=lag_p99_ms,
            lag_max_ms=_quantile(trial.lags_ms, 1),
            cores=round(trial.generator_cpu_s / trial.seconds, 3),
        ),
        servers=_servers(trial) if trial.server_cpu_s else None,
    )


def _quantile(values: ArrayLike, share: float) -> float | None:
    """Always a value that occurred, rounding up, so that a short trial flatters no tail."""
    if not np.size(values):
        return None
    return round(float(np.quantile(np.asarray(values), share, method="higher")), 3)


def _stage(values: ArrayLike) -> Stage:
    rows = np.reshape(values, (-1, len(STAGE_FIELDS))) / [1000, 1000, 1000, 1]
    queue_ms, transit_ms, compute_ms, batch_size = rows.mean(axis=0).round(3).tolist()
    p99_ms = _quantile(rows[:, :3].sum(axis=1), 0.99) or 0
    return Stage(queue_ms, transit_ms, compute_ms, batch_size, p99_ms)


def _servers(trial: Trial) -> Servers:
    cpu_s = sum(trial.server_cpu_s.values())
    return Servers(
        cores=round(cpu_s / trial.seconds, 3),
        cpu_ms_per_decision=round(1000 * cpu_s / trial.expected, 3),
        memory_mb=round(sum(trial.server_bytes.values()) / 1e6, 1),
        cores_by_service={n: round(s / trial.seconds, 3) for n, s in trial.server_cpu_s.items()},
        memory_mb_by_service={n: round(b / 1e6, 1) for n, b in trial.server_bytes.items()},
    )
