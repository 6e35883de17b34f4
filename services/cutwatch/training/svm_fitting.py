"""Selects features for the wear SVM, tunes it and fits it, validating by group throughout."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC, SVR

from cutwatch.tool_wear_classifier.svm import (
    Array,
    WearSvm,
    scaled,
    softmax,
    squared_distances,
    wear_classes,
)

Groups = NDArray[np.str_]
Indexes = NDArray[np.int64]

MAX_FOLDS = 10
MAX_FEATURES = 10
MIN_GAIN = 0.01
MAX_SELECTION_CUTS = 200  # each trial inverts a matrix of this size
SELECTION_GAMMA = 0.05
SELECTION_RIDGE = 0.1
COSTS = (1, 10, 100, 1000)
GAMMAS = (0.003, 0.01, 0.03, 0.1)
SHARPNESSES = np.geomspace(0.1, 20, 24)
VB_TOLERANCE_MM = 0.005
# The classes' margins are about 1 wide, and so is VB in this unit, so one cost suits both.
VB_UNIT_MM = 0.1


def folds_of(groups: Groups) -> list[tuple[Indexes, Indexes]]:
    folds = min(MAX_FOLDS, len(set(groups)))
    return list(GroupKFold(folds).split(groups, groups=groups))


def _scaling(features: Array) -> tuple[Array, Array, Array]:
    typical = np.median(np.abs(features), axis=0)
    typical = np.where(typical > 0, typical, 1)
    compressed = scaled(features, typical, np.zeros(1), np.ones(1))
    deviation = compressed.std(axis=0)
    return typical, compressed.mean(axis=0), np.where(deviation > 1e-9, deviation, 1)


def select_features(features: Array, vb_mm: Array, groups: Groups) -> list[int]:
    """Forward selection by the error in VB on groups left out.

    The trials use a least-squares SVM, whose left-out errors follow from one matrix inverse, and
    RBF distances add up feature by feature. So no trial trains anything.
    """
    rows = np.unique(np.linspace(0, len(vb_mm) - 1, MAX_SELECTION_CUTS).round().astype(int))
    x, target = scaled(features, *_scaling(features))[rows], vb_mm[rows] - vb_mm[rows].mean()
    parts = [left_out for _, left_out in folds_of(groups[rows])]
    ridge = SELECTION_RIDGE * np.eye(len(rows))

    def with_column(kernel: Array, column: int) -> Array:
        widened: Array = kernel * np.exp(-SELECTION_GAMMA * (x[:, [column]] - x[:, column]) ** 2)
        return widened

    def error(kernel: Array) -> float:
        inverse = np.linalg.inv(kernel + ridge)
        weights = inverse @ target
        return sum(np.abs(np.linalg.solve(inverse[np.ix_(p, p)], weights[p])).sum() for p in parts)

    chosen: list[int] = []
    kernel, best = np.ones((len(rows), len(rows))), np.inf
    while len(chosen) < min(MAX_FEATURES, x.shape[1]):
        trials = {c: error(with_column(kernel, c)) for c in range(x.shape[1]) if c not in chosen}
        column = min(trials, key=trials.__getitem__)
        if trials[column] > best * (1 - MIN_GAIN):
            break
        chosen.append(column)
        kernel, best = with_column(kernel, column), trials[column]
    return sorted(chosen)


def fit(features: Array, vb_mm: Array, cost: float, gamma: float, with_vb: bool = True) -> WearSvm:
    """Tuning goes by the classes alone, and leaves out the regressor, which is the slow part."""
    typical, mean, deviation = _scaling(features)
    x, classes = scaled(features, typical, mean, deviation), wear_classes(vb_mm)
    kernel = np.exp(-gamma * squared_distances(x, x))
    present = np.unique(classes).tolist()
    # With one class, as can happen in a fold, that class always wins against itself.
    pairs = np.array(list(combinations(present, 2)) or [present * 2])
    pair_weights, pair_bias = np.zeros((len(x), len(pairs))), np.zeros(len(pairs))
    for place, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((classes == first) | (classes == second))
        if first != second:
            # Balanced, since red cuts are few and matter most.
            svc = SVC(C=cost, kernel="precomputed", class_weight="balanced")
            svc.fit(kernel[np.ix_(rows, rows)], classes[rows])
            pair_weights[rows[svc.support_], place] = svc.dual_coef_[0]
            pair_bias[place] = svc.intercept_[0]
    vb_weights, vb_bias = np.zeros(len(x)), np.zeros(1)
    if with_vb:
        svr = SVR(C=cost, kernel="precomputed", epsilon=VB_TOLERANCE_MM / VB_UNIT_MM)
        svr.fit(kernel, vb_mm / VB_UNIT_MM)
        vb_weights[svr.support_] = svr.dual_coef_[0] * VB_UNIT_MM
        vb_bias = svr.intercept_ * VB_UNIT_MM
    used = pair_weights.any(axis=1) | (vb_weights != 0)
    return WearSvm(
        typical=typical,
        mean=mean,
        deviation=deviation,
        vectors=x[used],
        gamma=np.array([gamma], float),
        pairs=pairs,
        pair_weights=pair_weights[used],
        pair_bias=pair_bias,
        vb_weights=vb_weights[used],
        vb_bias=vb_bias,
        sharpness=np.ones(1),
    )


def tune_and_fit(features: Array, vb_mm: Array, groups: Groups) -> WearSvm:
    """The settings with the best mean recall on groups left out, and probabilities to match."""
    classes, folds = wear_classes(vb_mm), folds_of(groups)

    def left_out_margins(cost: float, gamma: float) -> Array:
        margins = np.empty((len(vb_mm), 3))
        for kept, left_out in folds:
            model = fit(features[kept], vb_mm[kept], cost, gamma, with_vb=False)
            margins[left_out] = model.margins_and_vb(features[left_out])[0]
        return margins

    def mean_recall(margins: Array) -> float:
        right = margins.argmax(axis=1) == classes
        return float(np.mean([right[classes == kind].mean() for kind in np.unique(classes)]))

    trials = {settings: left_out_margins(*settings) for settings in product(COSTS, GAMMAS)}
    best = max(trials, key=lambda settings: mean_recall(trials[settings]))

    def brier_score(sharpness: float) -> float:
        return float(((softmax(trials[best] * sharpness) - np.eye(3)[classes]) ** 2).sum())

    sharpness = np.array([min(SHARPNESSES, key=brier_score)])
    return replace(fit(features, vb_mm, *best), sharpness=sharpness)
