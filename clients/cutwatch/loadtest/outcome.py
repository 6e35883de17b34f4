"""The trials of one load test, and what they come to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cutwatch.loadtest.results import Summary, Trial, summarise


@dataclass
class Outcome:
    workload: str
    goal_ms: float | None
    simulated: bool = False
    max_machines: int | None = None
    """Set by a search."""
    summaries: list[Summary] = field(default_factory=list)
    trial: Trial = field(init=False)
    summary: Summary = field(init=False)
    """Of the latest trial that held the goal or, if none did, of the latest."""

    def add(self, trial: Trial) -> bool:
        """True if the trial held the goal."""
        self.summaries.append(summary := summarise(trial))
        if self.holds(summary) or not any(map(self.holds, self.summaries)):
            self.trial, self.summary = trial, summary
        return self.holds(summary)

    def holds(self, summary: Summary) -> bool:
        return not (self.goal_ms and summary.shortfall(self.goal_ms))

    @property
    def shortfall(self) -> str | None:
        return self.summary.shortfall(self.goal_ms) if self.goal_ms else None

    def conclusion(self) -> str | None:
        if not self.goal_ms:
            return None
        goal = f"p99 within {self.goal_ms:g} ms, with nothing missing or unjudged"
        if self.shortfall:
            return f"The goal of {goal}, is missed: {self.shortfall}."
        if self.max_machines:
            return f"The most machines that held {goal}: {self.max_machines}."
        return f"The goal of {goal}, is met."

    def cautions(self) -> Iterator[str]:
        if self.simulated:
            yield "The signals are simulated."
        if late := [s.machines for s in self.summaries if not s.generator.kept_up]:
            yield (
                f"The generator did not keep up with {min(late)} machines, so latencies from "
                "there on are partly its own. Give it a core or a host to itself."
            )
        for cause, count in self.summary.unjudged_causes.items():
            yield f"{count} unjudged: {cause}."


def milliseconds(value: float | None) -> str:
    return "none" if value is None else f"{value:.1f} ms"


def latency_words(summary: Summary) -> str:
    return (
        f"p50 {milliseconds(summary.p50_ms)}, p99 {milliseconds(summary.p99_ms)}, "
        f"p99.9 {milliseconds(summary.p999_ms)}, max {milliseconds(summary.max_ms)}; "
        f"{summary.missing} missing, {summary.unjudged} unjudged"
    )


def facts(summary: Summary) -> dict[str, str]:
    generator = summary.generator
    rows = {
        "Load": f"{summary.machines} machine{'s' * (summary.machines > 1)} for "
        f"{summary.seconds:g} s: {summary.decisions} decisions and {summary.cuts} cut reports",
        "Latency": latency_words(summary),
        "Client and network": f"{milliseconds(summary.outside_gateway_p50_ms)} at the median",
        "Generator": f"{'kept up' if generator.kept_up else 'DID NOT keep up'}: 99% of chunks left "
        f"within {milliseconds(generator.lag_p99_ms)}; {generator.cores:.2f} cores",
    }
    if servers := summary.servers:
        rows["Services"] = (
            f"{servers.cores:.2f} cores, {servers.cpu_ms_per_decision:.2f} ms a decision, "
            f"{servers.memory_mb:.0f} MB"
        )
    return rows


def stage_table(summary: Summary) -> list[list[str]]:
    """With its headings. The three parts are means."""
    servers = summary.servers
    rows = [["Service", "Queue ms", "Transit ms", "Compute ms", "p99 ms", "Batch"]]
    rows += [["gateway", *[""] * 5]] if servers else []
    for name, stage in summary.stages.items():
        times_ms = stage.queue_ms, stage.transit_ms, stage.compute_ms, stage.p99_ms
        rows.append([name, *(f"{ms:.2f}" for ms in times_ms), f"{stage.batch_size:.1f}"])
    if servers:
        rows[0] += ["Cores", "MB"]
        for row in rows[1:]:
            cores, mb = servers.cores_by_service, servers.memory_mb_by_service
            row += [f"{cores[row[0]]:.3f}", f"{mb[row[0]]:.0f}"] if row[0] in mb else ["", ""]
    return rows
