"""Splits that keep near copies on one side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from cutwatch.recordings.datasets import Entry
from cutwatch.training.job import TrainingError

FOLDS = 5


@dataclass(frozen=True)
class Split:
    """Indexes of entries. Weights come from `train`, thresholds and stopping from `validation`."""

    train: list[int]
    validation: list[int]
    test: list[int]
    words: str


def groups_of(entries: Sequence[Entry], column: str | None) -> list[str]:
    return [entry.text(column.casefold()) if column else entry.name for entry in entries]


def three_way(
    entries: Sequence[Entry], strata: Sequence[int], group_by: str | None, seed: int
) -> Split:
    """About a fifth for testing and a fifth of the rest for validation, each with every stratum."""
    groups, labels = np.array(groups_of(entries, group_by)), np.array(strata)
    unit = group_by or "recording"

    def carve(among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kinds = set(strata)
        folds = min(FOLDS, *(len(set(groups[among][labels[among] == kind])) for kind in kinds))
        if folds >= 2:
            splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
            for rest, part in splitter.split(among, labels[among], groups[among]):
                if set(labels[among[rest]]) == set(labels[among[part]]) == kinds:
                    return among[rest], among[part]
        raise TrainingError(
            f"Too little data to keep some out by {unit}; each label needs at least three."
        )

    rest, test = carve(np.arange(len(entries)))
    train, validation = carve(rest)
    words = (
        f"by {unit}: {len(train)} recordings for training, {len(validation)} for validation, "
        f"and {len(test)} for the scores"
    )
    return Split(train.tolist(), validation.tolist(), test.tolist(), words)
