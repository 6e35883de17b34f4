"""How settings and models are compared: on whole groups left out, by one measure."""

import numpy as np
from sklearn.model_selection import GroupKFold

from cutwatch.tool_wear_classifier.classes import CLASSES
from cutwatch.training.scan import Indexes
from cutwatch.training.tallies import confusion_of, macro_f1
from cutwatch.training.wear.scoring import critical_errors


def folds_of(groups: np.ndarray, most: int) -> list[tuple[Indexes, Indexes]]:
    """Pairs of kept and left out. Within a single group, its cuts are left out in turn."""
    groups = groups if len(set(groups)) > 1 else np.arange(len(groups))
    if len(groups) < 2:
        return [(np.arange(1), np.arange(1))]
    return list(GroupKFold(min(most, len(set(groups)))).split(groups, groups=groups))


def merit(truth: Indexes, predicted: Indexes) -> float:
    """Macro-F1, since red cuts are few and matter most, less the share of critical errors."""
    confusion = confusion_of(truth, predicted, len(CLASSES))
    return macro_f1(confusion) - critical_errors(confusion) / len(truth)
