"""What is kept out of training. Near copies stay on one side, except under the papers' protocol."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from cutwatch.training.job import Job, TrainingError
from cutwatch.training.scan import Indexes

FIFTHS = 5
PAPER_SHARE = 0.15


@dataclass(frozen=True)
class Split:
    """Weights come from `train`, thresholds and stopping from `validation`, scores from `test`."""

    train: Indexes
    validation: Indexes
    test: Indexes

    @property
    def seen(self) -> Indexes:
        return np.concatenate([self.train, self.validation])


@dataclass(frozen=True)
class Plan:
    """A model is fitted for each split. The last one becomes the bundle."""

    splits: list[Split]
    words: str


def grouped_plan(
    job: Job, groups: Sequence[str], units: Sequence[str], strata: Sequence[int], unit: str
) -> Plan:
    """Tests on whole `groups`. Validates on them too or, if they are too few, on whole `units`."""
    labels, by = np.array(strata), job.group_by or unit

    def carved(among: Indexes, *choices: Sequence[str]) -> tuple[Indexes, Indexes]:
        for names in choices:
            for rest, part in grouped_folds(
                np.array(names)[among], labels[among], FIFTHS, job.seed
            ):
                if set(labels[among[rest]]) == set(labels[among[part]]) == set(strata):
                    return among[rest], among[part]
        raise TrainingError(
            f"Too little data to keep some out by {by}; each label needs at least three."
        )

    everything = np.arange(len(groups))
    if job.folds:
        folds = grouped_folds(np.array(groups), labels, job.folds, job.seed, whole=True)
        if not folds:
            raise TrainingError(f"Folds by {by} need at least two of them.")
        parts = [*folds, (everything, everything[:0])]
        words = f"{len(folds)} folds by {by}; the bundle is then fitted on all"
        return Plan([Split(*carved(rest, groups, units), test) for rest, test in parts], words)
    rest, test = carved(everything, groups)
    split = Split(*carved(rest, groups, units), test)
    sizes = [len(set(np.array(units)[side])) for side in (split.train, split.validation, test)]
    words = "by {}: {} {} for training, {} for validation, and {} for the scores"
    plural = "passes" if unit == "pass" else f"{unit}s"
    return Plan([split], words.format(by, sizes[0], plural, *sizes[1:]))


def grouped_folds(
    groups: np.ndarray, strata: np.ndarray, most: int, seed: int, whole: bool = False
) -> list[tuple[Indexes, Indexes]]:
    """Pairs of kept and left out. Unless `whole`, no more than the rarest stratum has groups."""
    kinds = [] if whole else [len(set(groups[strata == kind])) for kind in set(strata)]
    count = min(most, len(set(groups)), int(np.bincount(strata).max()), *kinds)
    if count < 2:
        return []
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # about a class with fewer cases than folds
        return [fold for fold in splitter.split(groups, strata, groups) if len(fold[1])]


def paper_plan(job: Job, windows: int) -> Plan:
    """Shuffled windows, whose neighbours overlap them."""
    order = np.random.default_rng(job.seed).permutation(windows)
    share = round(PAPER_SHARE * windows)
    if share < 1 or windows < (job.folds or 0):
        raise TrainingError(f"{windows} windows are too few to keep some out.")
    tests = [*np.array_split(order, job.folds), order[:0]] if job.folds else [order[:share]]
    rests = [order[~np.isin(order, test)] for test in tests]
    splits = [Split(rest[share:], rest[:share], t) for rest, t in zip(rests, tests, strict=True)]
    how = f"{job.folds} folds" if job.folds else f"{PAPER_SHARE:.0%}"
    return Plan(splits, f"the paper's, which flatters: {how} of {windows} shuffled windows")
