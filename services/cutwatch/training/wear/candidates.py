"""Fits any of the wear models, and picks among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.runtime.bundles import WearModelName
from cutwatch.tool_wear_classifier.classes import Array, WearModel, predict, wear_classes
from cutwatch.training.job import Job
from cutwatch.training.wear import selection, svm, trees
from cutwatch.training.wear.table import Table, Wanted
from cutwatch.training.wear.validation import folds_of, merit

INNER_FOLDS = 3

Estimates = Array
"""For each cut, the three probabilities and VB in mm."""


@dataclass(frozen=True)
class Fitted:
    name: WearModelName
    model: WearModel
    columns: list[int]
    """Of the whole cut's features."""

    def estimates(self, table: Table) -> Estimates:
        x = table.framed.values if self.name == "lstm" else table.whole.values[:, self.columns]
        return np.column_stack(predict(self.model, x))

    def reads(self, table: Table) -> Wanted:
        if self.name == "lstm":
            return table.framed.wanted
        pairs = [(channel, name) for channel, names in table.whole.wanted.items() for name in names]
        wanted: Wanted = {}
        for channel, name in (pairs[column] for column in self.columns):
            wanted.setdefault(channel, []).append(name)
        return wanted


def fit(job: Job, name: WearModelName, table: Table) -> Fitted:
    """With all of its scaling, selection and tuning."""
    x, vb_mm, groups = table.whole.values, table.vb_mm, table.groups
    columns = list(range(x.shape[1]))
    if name == "lstm":
        from cutwatch.training.wear import lstm  # brings torch

        return Fitted(name, lstm.fit(job, table.framed, vb_mm), [])
    if name == "svm":
        columns = columns if job.features else selection.select_features(x, vb_mm, groups)
        return Fitted(name, svm.tune_and_fit(x[:, columns], vb_mm, groups), columns)
    return Fitted(name, trees.tune_and_fit(name, x, vb_mm, groups, job.seed), columns)


def best(vb_mm: Array, estimates: Mapping[WearModelName, Estimates]) -> WearModelName:
    truth = wear_classes(vb_mm)
    return max(estimates, key=lambda name: merit(truth, estimates[name][:, :-1].argmax(axis=1)))


def picked(job: Job, names: Sequence[WearModelName], table: Table) -> WearModelName:
    """By folds within `table`."""
    if len(names) == 1:
        return names[0]
    estimates = {name: np.empty((len(table.vb_mm), 4)) for name in names}
    for kept, left_out in folds_of(table.groups, INNER_FOLDS):
        for name in names:
            estimates[name][left_out] = fit(job, name, table[kept]).estimates(table[left_out])
    return best(table.vb_mm, estimates)


def tried(
    job: Job, names: Sequence[WearModelName], kept: Table, left_out: Table
) -> tuple[WearModelName, dict[WearModelName, Estimates]]:
    """What `kept` alone would pick, and what every model makes of the cuts left out."""
    return picked(job, names, kept), {n: fit(job, n, kept).estimates(left_out) for n in names}
