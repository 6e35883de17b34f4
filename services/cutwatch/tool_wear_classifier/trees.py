"""A trained ensemble of decision trees, bagged or boosted, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.tool_wear_classifier.classes import Array, Arrays


@dataclass(frozen=True)
class WearTrees(Arrays):
    """The nodes of all trees, one tree after the other."""

    roots: NDArray[np.int64]
    weights: Array
    """One for each tree. They add up to 1."""
    feature: NDArray[np.int64]
    threshold: Array
    children: NDArray[np.int64]
    """(nodes, 2): for a feature up to the threshold, and above it. A leaf is its own children."""
    values: Array
    """(nodes, 4): the share of each class, and VB in mm."""

    def estimate(self, features: Array) -> tuple[Array, Array]:
        x = features.astype(np.float32)  # as the trees saw them in training
        nodes = np.tile(self.roots, (len(x), 1))
        while True:
            above = np.take_along_axis(x, self.feature[nodes], axis=1) > self.threshold[nodes]
            if np.array_equal(deeper := self.children[nodes, above.astype(np.int64)], nodes):
                break
            nodes = deeper
        means = self.weights @ self.values[nodes]
        return means[:, :-1], means[:, -1]
