"""The report of a load test."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from cutwatch.loadtest.outcome import Outcome, facts, milliseconds, stage_table
from cutwatch.training.report.html import embedded, template
from cutwatch.training.report.style import BLUE, GREEN, GREY, ORANGE, RED, SKY, styled

SIZE = (6, 3.6)
TIME_BINS = 60


def render(outcome: Outcome) -> str:
    plots = {"Latency by the number of machines": _search} if len(outcome.summaries) > 1 else {}
    if outcome.summary.decisions:
        plots |= {
            "Latency over time": _over_time,
            "Latency by percentile": _percentiles,
            "Mean time in each stage": _stages,
        }
    images = {}
    with styled():
        for title, plot in plots.items():
            figure = Figure(SIZE)
            plot(figure.add_subplot(title=title), outcome)
            figure.legend(loc="outside lower center", ncols=5)
            images[title] = embedded(figure)
    return template("load.html").render(
        outcome=outcome,
        name=Path(outcome.workload).name,
        facts=facts(outcome.summary),
        stages=stage_table(outcome.summary),
        images=images,
        milliseconds=milliseconds,
    )


def _latency_axis(axes: Axes, outcome: Outcome) -> None:
    axes.set(yscale="log", ylabel="ms")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    if outcome.goal_ms:
        axes.axhline(outcome.goal_ms, color=GREY, linestyle="--", label="goal for p99")
    low, high = axes.get_ylim()
    axes.set_ylim(low / 1.6, high * 1.6)


def _over_time(axes: Axes, outcome: Outcome) -> None:
    due_s, latencies_ms = np.array(outcome.trial.due_s), np.array(outcome.trial.latencies_ms)
    width_s = max(1, outcome.trial.seconds / TIME_BINS)
    places = np.maximum(0, due_s) // width_s
    bins = np.unique(places)
    for name, share, colour in (("p50", 0.5, BLUE), ("p99", 0.99, ORANGE), ("max", 1, RED)):
        values = [np.quantile(latencies_ms[places == place], share) for place in bins]
        axes.plot((bins + 0.5) * width_s, values, marker=".", color=colour, label=name)
    axes.set(xlabel="Seconds into the trial", xlim=(0, None))
    _latency_axis(axes, outcome)


def _percentiles(axes: Axes, outcome: Outcome) -> None:
    trial = outcome.trial
    rarity = np.geomspace(1, max(2, len(trial.latencies_ms)), 300)
    for name, values, colour in (
        ("whole", trial.latencies_ms, BLUE),
        ("in the gateway and behind it", trial.inside_ms, GREEN),
    ):
        axes.semilogx(rarity, np.quantile(values, 1 - 1 / rarity), color=colour, label=name)
    ticks = [tick for tick in (1, 2, 10, 100, 1000, 10**4, 10**5) if tick <= rarity[-1]]
    axes.set_xticks(ticks, [f"{100 - 100 / tick:g}%" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlabel("Share of decisions that are faster")
    _latency_axis(axes, outcome)


def _stages(axes: Axes, outcome: Outcome) -> None:
    stages, left = outcome.summary.stages, np.zeros(len(outcome.summary.stages))
    for part, colour in (("queue", ORANGE), ("transit", SKY), ("compute", BLUE)):
        times_ms = [getattr(stage, f"{part}_ms") for stage in stages.values()]
        axes.barh(list(stages), times_ms, left=left, color=colour, label=part)
        left += times_ms
    axes.invert_yaxis()
    axes.set_xlabel("ms")


def _search(axes: Axes, outcome: Outcome) -> None:
    summaries = sorted(outcome.summaries, key=lambda summary: summary.machines)
    machines = np.array([summary.machines for summary in summaries])
    p50_ms, p99_ms = np.array([(s.p50_ms, s.p99_ms) for s in summaries], float).T
    missed = [not outcome.holds(summary) for summary in summaries]
    axes.plot(machines, p50_ms, marker=".", color=BLUE, label="p50")
    axes.plot(machines, p99_ms, marker=".", color=ORANGE, label="p99")
    axes.plot(machines[missed], p99_ms[missed], "x", color=RED, label="goal missed")
    axes.set(xlabel="Machines", xlim=(0, None))
    _latency_axis(axes, outcome)
