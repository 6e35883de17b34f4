"""Tunes and fits bagged and boosted trees. Each tree predicts the class and VB together."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from cutwatch.tool_wear_classifier.classes import CLASSES, Array, wear_classes
from cutwatch.tool_wear_classifier.trees import WearTrees
from cutwatch.training.wear.validation import folds_of, merit

TREES = 100
FOLDS = 3
BOOSTED_LEAVES = 11
VB_UNIT_MM = 0.2  # so that VB weighs about as much in a split as the classes do

Fit = Callable[[Array, Array, int], WearTrees]


def _grown(
    x: np.ndarray, vb_mm: Array, weights: Array, rng: np.random.RandomState, **shape: object
) -> DecisionTreeRegressor:
    targets = np.c_[np.eye(len(CLASSES))[wear_classes(vb_mm)], vb_mm / VB_UNIT_MM]
    tree = DecisionTreeRegressor(random_state=rng, **({"max_features": "sqrt"} | shape))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return tree.fit(x, targets, weights, check_input=False)


def bagged(features: Array, vb_mm: Array, seed: int, leaf: int) -> WearTrees:
    x, rng = np.ascontiguousarray(features, np.float32), np.random.RandomState(seed)
    balance = compute_sample_weight("balanced", wear_classes(vb_mm))
    draws = rng.multinomial(len(x), np.full(len(x), 1 / len(x)), TREES)
    trees = [_grown(x, vb_mm, counts * balance, rng, min_samples_leaf=leaf) for counts in draws]
    return as_arrays(trees, np.ones(TREES))


def randomised(features: Array, vb_mm: Array, seed: int) -> WearTrees:
    """Extremely randomised trees: they differ by random thresholds, and each sees every cut."""
    x, rng = np.ascontiguousarray(features, np.float32), np.random.RandomState(seed)
    shape = {"splitter": "random", "max_features": 0.5}
    trees = [_grown(x, vb_mm, np.ones(len(x)), rng, **shape) for _ in range(TREES)]
    return as_arrays(trees, np.ones(TREES))


def boosted(features: Array, vb_mm: Array, seed: int, leaf: int, rate: float) -> WearTrees:
    """AdaBoost.M2, which weighs each pair of a cut and a wrong class."""
    x, rng = np.ascontiguousarray(features, np.float32), np.random.RandomState(seed)
    classes = wear_classes(vb_mm)
    right = np.eye(len(CLASSES), dtype=bool)[classes]
    mistakes = ~right * compute_sample_weight("balanced", classes)[:, None]
    trees, says = [], []
    for _ in range(TREES):
        mistakes /= mistakes.sum()
        shape = {"min_samples_leaf": leaf, "max_leaf_nodes": BOOSTED_LEAVES}
        trees.append(_grown(x, vb_mm, mistakes.sum(axis=1), rng, **shape))
        shares = trees[-1].predict(x, check_input=False)[:, :-1]
        leads = shares[right][:, None] - shares
        pseudo_loss = np.clip((mistakes * (1 - leads)).sum() / 2, 1e-3, 0.499)
        says.append(rate * np.log((1 - pseudo_loss) / pseudo_loss) / 2)
        mistakes *= np.exp(-says[-1] * (1 + leads))
    return as_arrays(trees, np.array(says))


SETTINGS: dict[str, list[Fit]] = {
    "bagged": [randomised, partial(bagged, leaf=2), partial(bagged, leaf=5)],
    "boosted": [partial(boosted, leaf=5, rate=0.589), partial(boosted, leaf=2, rate=0.2)],
}


def tune_and_fit(
    name: str, features: Array, vb_mm: Array, groups: np.ndarray, seed: int
) -> WearTrees:
    def left_out_merit(fit: Fit) -> float:
        predicted = np.empty(len(vb_mm), np.int64)
        for kept, left_out in folds_of(groups, FOLDS):
            probabilities, _ = fit(features[kept], vb_mm[kept], seed).estimate(features[left_out])
            predicted[left_out] = probabilities.argmax(axis=1)
        return merit(wear_classes(vb_mm), predicted)

    return max(SETTINGS[name], key=left_out_merit)(features, vb_mm, seed)


def as_arrays(trees: Sequence[DecisionTreeRegressor], says: Array) -> WearTrees:
    nodes = [tree.tree_ for tree in trees]
    roots = np.cumsum([0, *(each.node_count for each in nodes[:-1])])
    children = [np.c_[each.children_left, each.children_right] for each in nodes]
    linked = [
        root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs)
        for root, pairs in zip(roots, children, strict=True)
    ]
    return WearTrees(
        roots=roots,
        weights=says / says.sum(),
        feature=np.concatenate([each.feature for each in nodes]).clip(min=0),
        threshold=np.concatenate([each.threshold for each in nodes]),
        children=np.concatenate(linked),
        values=np.concatenate([each.value[:, :, 0] for each in nodes]) * [1, 1, 1, VB_UNIT_MM],
    )
