"""Tunes and fits the wear SVM."""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
import sklearn
from sklearn.svm import SVC

from cutwatch.tool_wear_classifier.classes import CLASSES, VB_BANDS_MM, Array, wear_classes
from cutwatch.tool_wear_classifier.svm import (
    WearSvm,
    narrowest_margins,
    scaled,
    softmax,
    squared_distances,
)
from cutwatch.training.scan import Indexes
from cutwatch.training.wear.validation import folds_of, merit

FOLDS = 10
COSTS = (1, 10, 100, 1000)
GAMMAS = (0.003, 0.01, 0.03, 0.1, 0.3)
SHARPNESSES = np.geomspace(0.1, 20, 24)
# The classes' margins are about 1 wide, and so is VB in this unit.
VB_UNIT_MM = 0.05

Duels = tuple[Indexes, Array, Array]
"""Pairs of classes, and for each its weights (cuts, pairs) and bias."""


def scaling_of(features: Array) -> tuple[Array, Array, Array]:
    typical = np.median(np.abs(features), axis=0)
    typical = np.where(typical > 0, typical, 1)
    compressed = scaled(features, typical, np.zeros(1), np.ones(1))
    deviation = compressed.std(axis=0)
    return typical, compressed.mean(axis=0), np.where(deviation > 1e-9, deviation, 1)


def regression(kernel: Array, vb_mm: Array, cost: float) -> tuple[Array, Array]:
    """The weights and bias of a least-squares SVM for VB."""
    bias = vb_mm.mean(keepdims=True)
    return np.linalg.solve(kernel + np.eye(len(kernel)) / cost, vb_mm - bias), bias


def by_regression(kernel: Array, vb_mm: Array, cost: float) -> Duels:
    """Classes from the estimate of VB, which learns from how worn each cut is."""
    weights, bias = regression(kernel, vb_mm, cost)
    limits = (VB_BANDS_MM[:-1, 1] + VB_BANDS_MM[1:, 0]) / 2
    pairs = np.array([[0, 1], [1, 2]])
    return pairs, np.c_[weights, weights] / VB_UNIT_MM, (bias - limits) / VB_UNIT_MM


def by_classes(kernel: Array, vb_mm: Array, cost: float) -> Duels:
    """One against one, and balanced, since red cuts are few and matter most."""
    classes = wear_classes(vb_mm)
    present = np.unique(classes).tolist()
    if len(present) == 1:  # as can happen in a fold; that class wins against itself
        return np.array([present * 2]), np.zeros((len(kernel), 1)), np.zeros(1)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svc = SVC(
            C=cost, kernel="precomputed", class_weight="balanced", decision_function_shape="ovo"
        ).fit(kernel, classes)
        # The margins are linear in the kernel, so unit rows give the weights.
        margins = svc.decision_function(np.eye(len(kernel) + 1, len(kernel)))
    # With more than two classes, scikit-learn's margins favour the first of a pair.
    margins = margins[:, None] if len(present) == 2 else -margins
    return np.array(list(combinations(present, 2))), margins[:-1] - margins[-1], margins[-1]


Method = Callable[[Array, Array, float], Duels]


def fit(
    features: Array, vb_mm: Array, method: Method, cost: float, gamma: float, sharpness: float = 1
) -> WearSvm:
    scaling = scaling_of(features)
    x = scaled(features, *scaling)
    kernel = np.exp(-gamma * squared_distances(x, x))
    return WearSvm(
        *scaling,
        x,
        np.array([gamma], float),
        *method(kernel, vb_mm, cost),
        *regression(kernel, vb_mm, cost),
        np.array([sharpness], float),
    )


def tune_and_fit(features: Array, vb_mm: Array, groups: np.ndarray) -> WearSvm:
    """The settings that do best on groups left out, and probabilities to match."""
    x, classes = scaled(features, *scaling_of(features)), wear_classes(vb_mm)
    distances, folds = squared_distances(x, x), folds_of(groups, FOLDS)

    def left_out_margins(method: Method, cost: float, gamma: float) -> Array:
        kernel, margins = np.exp(-gamma * distances), np.empty((len(x), len(CLASSES)))
        for kept, left_out in folds:
            pairs, weights, bias = method(kernel[np.ix_(kept, kept)], vb_mm[kept], cost)
            duels = kernel[np.ix_(left_out, kept)] @ weights + bias
            margins[left_out] = narrowest_margins(pairs, duels)
        return margins

    methods: list[Method] = [by_regression, by_classes]
    trials = {settings: left_out_margins(*settings) for settings in product(methods, COSTS, GAMMAS)}
    best = max(trials, key=lambda settings: merit(classes, trials[settings].argmax(axis=1)))

    def brier_score(sharpness: float) -> float:
        return float(
            ((softmax(trials[best] * sharpness) - np.eye(len(CLASSES))[classes]) ** 2).sum()
        )

    return fit(features, vb_mm, *best, sharpness=min(SHARPNESSES, key=brier_score))
