"""Truths beside verdicts, one for each recording, cut, second or window that was scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cutwatch.training.scan import Indexes

UNJUDGED = -1


@dataclass(frozen=True)
class Cases:
    name: str
    classes: Sequence[str]
    recordings: Indexes
    truth: Indexes
    predicted: Indexes
    """Indexes into `classes`, or UNJUDGED."""
    probabilities: np.ndarray
    """Shape (cases, classes). NaN where unjudged."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """What else a model's scores need to know about each case."""


def likeliest(probabilities: np.ndarray) -> Indexes:
    return np.where(np.isnan(probabilities).any(axis=1), UNJUDGED, probabilities.argmax(axis=1))


def merged(many: Iterable[Cases]) -> list[Cases]:
    """One for each name."""
    by_name: dict[str, list[Cases]] = {}
    for cases in many:
        by_name.setdefault(cases.name, []).append(cases)
    return [
        replace(
            parts[0],
            recordings=np.concatenate([part.recordings for part in parts]),
            truth=np.concatenate([part.truth for part in parts]),
            predicted=np.concatenate([part.predicted for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
            values={key: np.concatenate([p.values[key] for p in parts]) for key in parts[0].values},
        )
        for parts in by_name.values()
        if any(len(part.truth) for part in parts)
    ]
