"""Scores, each beside that of the best constant guess. An unjudged case counts as wrong."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from cutwatch.common.settings import Settings
from cutwatch.training.cases import UNJUDGED, Cases
from cutwatch.training.roc import Roc, roc_of
from cutwatch.training.scan import Indexes

Confusion = np.ndarray
"""A row for each true class; a column for each predicted one, and a last for the unjudged."""

WHOLE_NUMBERS = ("critical_errors", "red_cuts", "red_cuts_found", "mean_vb_error_um")


class Figure(NamedTuple):
    value: float
    baseline: float | None = None


class Tally(Settings):
    name: str
    classes: list[str]
    recordings: int
    confusion: list[list[int]]
    guess: str
    figures: dict[str, Figure]
    per_class: dict[str, dict[str, Figure]]
    rocs: dict[str, Roc]
    """For each class against the rest."""
    histograms: dict[str, list[int]] = {}
    """Anomaly: the scores from 0 to 1, by true class."""
    estimates: list[tuple[float, float]] = []
    """Wear: measured and estimated VB in mm."""

    @property
    def cases(self) -> int:
        return sum(map(sum, self.confusion))

    @property
    def title(self) -> str:
        return f"{self.name.replace('_per_', ' per ').replace('per_', 'per ')} ({self.cases})"


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    ratio: np.ndarray = top / np.maximum(1, bottom)
    return ratio


def precision(confusion: Confusion) -> np.ndarray:
    return _ratio(confusion.diagonal(), confusion.sum(axis=0)[:-1])


def recall(confusion: Confusion) -> np.ndarray:
    return _ratio(confusion.diagonal(), confusion.sum(axis=1))


def f1(confusion: Confusion) -> np.ndarray:
    return _ratio(2 * confusion.diagonal(), confusion.sum(axis=1) + confusion.sum(axis=0)[:-1])


def macro_f1(confusion: Confusion) -> float:
    """Over the classes that occur in the truth."""
    return float(f1(confusion)[confusion.any(axis=1)].mean())


def weighted_f1(confusion: Confusion) -> float:
    return float(np.average(f1(confusion), weights=confusion.sum(axis=1)))


def accuracy(confusion: Confusion) -> float:
    return float(confusion.trace() / confusion.sum())


def confusion_of(truth: Indexes, predicted: Indexes, classes: int) -> Confusion:
    confusion = np.zeros((classes, classes + 1), np.int64)
    np.add.at(confusion, (truth, predicted), 1)  # UNJUDGED indexes the last column
    return confusion


def guessed(confusion: Confusion) -> Confusion:
    """Had every verdict been the commonest class."""
    constant, support = np.zeros_like(confusion), confusion.sum(axis=1)
    constant[:, support.argmax()] = support
    return constant


def beside_guess(score: Callable[[Confusion], float], confusion: Confusion) -> Figure:
    return Figure(score(confusion), score(guessed(confusion)))


def tally_of(cases: Cases, more: Mapping[str, Figure]) -> Tally:
    confusion = confusion_of(cases.truth, cases.predicted, len(cases.classes))
    present = np.unique(cases.truth).tolist()
    # With two classes, one curve mirrors the other.
    curved = present if len(present) > 2 else present[1:]
    rocs = {
        cases.classes[kind]: roc_of(
            cases.truth == kind, cases.probabilities[:, kind], cases.recordings
        )
        for kind in curved
    }
    figures = {s.__name__: beside_guess(s, confusion) for s in (macro_f1, weighted_f1, accuracy)}
    if rocs:
        figures["auc"] = Figure(float(np.mean([roc.auc for roc in rocs.values()])), 0.5)
    figures |= {**more, "unjudged_share": Figure(float(np.mean(cases.predicted == UNJUDGED)), 0)}
    return Tally(
        name=cases.name,
        classes=list(cases.classes),
        recordings=len(np.unique(cases.recordings)),
        confusion=confusion.tolist(),
        guess=cases.classes[int(confusion.sum(axis=1).argmax())],
        figures=figures,
        per_class={
            cases.classes[kind]: {
                score.__name__: Figure(score(confusion)[kind], score(guessed(confusion))[kind])
                for score in (precision, recall, f1)
            }
            for kind in present
        },
        rocs=rocs,
    )


def no_better_than_guess(tallies: Sequence[Tally]) -> str:
    """The tallies of which that is so. A guess is always right where there is only one class."""
    weak = [(tally.title, *tally.figures["accuracy"]) for tally in tallies]
    return ", ".join(title for title, value, guess in weak if guess and value <= guess < 1)


def figure_text(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:.{0 if name in WHOLE_NUMBERS else 3}f}"


def scores_of(tallies: Sequence[Tally]) -> dict[str, JsonValue]:
    """As a manifest and `--json` give them."""
    return {
        tally.name: {
            "cases": tally.cases,
            **{name: round(figure.value, 4) for name, figure in tally.figures.items()},
            "f1_by_class": {name: round(s["f1"].value, 4) for name, s in tally.per_class.items()},
            "baseline": {
                name: round(figure.baseline, 4)
                for name, figure in tally.figures.items()
                if figure.baseline is not None
            },
        }
        for tally in tallies
    }
