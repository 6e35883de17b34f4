"""Scores in which an unjudged case counts as wrong."""

from collections.abc import Sequence

from sklearn.metrics import f1_score

UNKNOWN = "unknown"


def share(flags: Sequence[bool]) -> float | None:
    return round(sum(map(bool, flags)) / len(flags), 4) if len(flags) else None


def macro_f1(truth: Sequence[str], predicted: Sequence[str]) -> float | None:
    """Over the classes that occur in the truth."""
    if not truth:
        return None
    return round(float(f1_score(truth, predicted, labels=sorted(set(truth)), average="macro")), 4)
