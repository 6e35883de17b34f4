"""Plots of scores."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwatch.tool_wear_classifier.classes import GREEN_UP_TO_MM, RED_FROM_MM
from cutwatch.training.history import Curve
from cutwatch.training.report.style import BLUE, CYCLE, GREY, ORANGE, RED, colour_of
from cutwatch.training.roc import FALSE_RATES
from cutwatch.training.tallies import Tally

SIZE = (4.1, 3.6)


def _axes(title: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(SIZE)
    return figure, figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)


def confusion(tally: Tally) -> Figure:
    figure, axes = _axes("Confusion", "Predicted", "True")
    counts = np.array(tally.confusion)
    rows = counts.sum(axis=1) > 0
    columns = np.append(rows | (counts.sum(axis=0)[:-1] > 0), True)
    counts = counts[rows][:, columns]
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    names = np.array([*tally.classes, "unjudged"])
    axes.set_xticks(range(columns.sum()), names[columns], rotation=30, ha="right")
    axes.set_yticks(range(rows.sum()), names[:-1][rows])
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    return figure


def roc(tally: Tally) -> Figure:
    figure, axes = _axes(
        "ROC, 95% intervals by recording", "False positive rate", "True positive rate"
    )
    for name, curve in tally.rocs.items():
        colour = colour_of(name, tally.classes.index(name))
        interval = " ({:.3f} to {:.3f})".format(*curve.auc_interval) if curve.auc_interval else ""
        label = f"{name}: {curve.auc:.3f}{interval}"
        axes.plot([0, *FALSE_RATES], [0, *curve.true_rates], color=colour, label=label)
        if curve.band:
            axes.fill_between(FALSE_RATES, *curve.band, color=colour, alpha=0.15, linewidth=0)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="constant guess: 0.5")
    figure.legend(title="AUC", loc="outside lower center", fontsize=8)
    figure.set_figheight(SIZE[1] + 0.17 * len(tally.rocs))
    return figure


def histogram(tally: Tally, epsilon: float) -> Figure:
    figure, axes = _axes("Scores and the boundary region", "Anomaly score", "Cases")
    share = tally.figures["boundary_share"].value
    axes.axvspan(
        0.5 - epsilon, 0.5 + epsilon, color=GREY, alpha=0.25, label=f"boundary: {share:.1%}"
    )
    for place, (name, counts) in enumerate(tally.histograms.items()):
        edges = np.linspace(0, 1, len(counts) + 1)
        axes.stairs(counts, edges, color=colour_of(name, place), linewidth=1.5, label=name)
    axes.set_yscale("symlog", linthresh=1)
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def estimates(tally: Tally) -> Figure:
    figure, axes = _axes("Flank wear", "Measured VB (mm)", "Estimated VB (mm)")
    for limit_mm, colour in ((GREEN_UP_TO_MM, ORANGE), (RED_FROM_MM, RED)):
        axes.axhline(limit_mm, color=colour, linewidth=0.8)
        axes.axvline(limit_mm, color=colour, linewidth=0.8)
    axes.axline((RED_FROM_MM, RED_FROM_MM), slope=1, color=GREY, linestyle=":")
    axes.plot(*np.transpose(tally.estimates), ".", color=BLUE, alpha=0.6)
    return figure


def learning(curve: Curve) -> Figure:
    figure, axes = _axes(curve.title, curve.x_label, curve.y_label)
    figure.set_figwidth(1.5 * SIZE[0])
    for (name, values), colour in zip(curve.lines.items(), CYCLE, strict=False):
        axes.plot(curve.x, values, marker=".", color=colour, label=name)
    axes.set_ylim(bottom=0)
    axes.legend()
    return figure
