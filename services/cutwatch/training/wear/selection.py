"""Forward selection of features for the SVM."""

import numpy as np

from cutwatch.tool_wear_classifier.classes import Array
from cutwatch.tool_wear_classifier.svm import scaled
from cutwatch.training.scan import Indexes
from cutwatch.training.wear.svm import FOLDS, scaling_of
from cutwatch.training.wear.validation import folds_of

MAX_FEATURES = 10
MIN_GAIN = 0.01
MAX_CUTS = 200  # each trial inverts a matrix of this size
TRIALS_AT_ONCE = 16
# Gamma and ridge: for noisy features, and for wear that shows only between precise ones.
SETTINGS = ((0.05, 0.1), (0.005, 0.0003))


def select_features(features: Array, vb_mm: Array, groups: np.ndarray) -> list[int]:
    """By the error in VB on groups left out.

    The trials use a least-squares SVM, whose left-out errors follow from one matrix inverse, and
    RBF distances add up feature by feature. So no trial trains anything.
    """
    rows = np.unique(np.linspace(0, len(vb_mm) - 1, MAX_CUTS).round().astype(int))
    x, target = scaled(features, *scaling_of(features))[rows].T, vb_mm[rows] - vb_mm[rows].mean()
    parts = [left_out for _, left_out in folds_of(groups[rows], FOLDS)]
    return min(_forward(x, target, parts, *settings) for settings in SETTINGS)[1]


def _forward(
    x: Array, target: Array, parts: list[Indexes], gamma: float, ridge: float
) -> tuple[float, list[int]]:
    """The error reached, and the features chosen. `x` has a row for each feature."""
    factors = np.exp(-gamma * (x[:, :, None] - x[:, None, :]) ** 2)
    diagonal = ridge * np.eye(len(target))

    def errors(kernels: Array) -> Array:
        inverses = np.linalg.inv(kernels + diagonal)
        weights = inverses @ target[:, None]
        misses = [np.linalg.solve(inverses[:, p[:, None], p], weights[:, p]) for p in parts]
        return np.asarray(np.abs(np.concatenate(misses, axis=1)).sum(axis=(1, 2)))

    chosen: list[int] = []
    kernel, best = np.ones_like(diagonal), np.inf
    while len(chosen) < min(MAX_FEATURES, len(x)):
        starts = range(0, len(x), TRIALS_AT_ONCE)
        trials = np.concatenate([errors(kernel * factors[i : i + TRIALS_AT_ONCE]) for i in starts])
        trials[chosen] = np.inf
        column = int(trials.argmin())
        if trials[column] > best * (1 - MIN_GAIN):
            break
        chosen.append(column)
        kernel, best = kernel * factors[column], trials[column]
    return best, sorted(chosen)
