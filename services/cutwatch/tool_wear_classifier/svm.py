"""A trained RBF support vector machine, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.tool_wear_classifier.classes import CLASSES, Array, Arrays


def scaled(features: Array, typical: Array, mean: Array, deviation: Array) -> Array:
    """Powers span decades, so features are compressed before they are standardised."""
    return (np.arcsinh(features / typical) - mean) / deviation


def squared_distances(a: Array, b: Array) -> Array:
    distances: Array = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return distances


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


def narrowest_margins(pairs: NDArray[np.int64], duels: Array) -> Array:
    """For each class, its narrowest lead over another; -inf if it was never trained."""
    margins = np.full((len(duels), len(CLASSES)), -np.inf)
    margins[:, pairs.ravel()] = np.inf
    for (first, second), duel in zip(pairs, duels.T, strict=True):
        margins[:, first] = np.minimum(margins[:, first], -duel)
        margins[:, second] = np.minimum(margins[:, second], duel)
    return margins


@dataclass(frozen=True)
class WearSvm(Arrays):
    """One classifier for each pair of classes, and a regressor for VB, on shared vectors."""

    typical: Array
    mean: Array
    deviation: Array
    vectors: Array
    """(vectors, features), scaled."""
    gamma: Array
    pairs: NDArray[np.int64]
    """(pairs, 2): a positive margin favours the second class."""
    pair_weights: Array
    """(vectors, pairs)"""
    pair_bias: Array
    vb_weights: Array
    vb_bias: Array
    sharpness: Array
    """Turns margins into probabilities."""

    def margins_and_vb(self, features: Array) -> tuple[Array, Array]:
        """Each class's narrowest margin, and raw VB in mm."""
        x = scaled(features, self.typical, self.mean, self.deviation)
        kernel = np.exp(-self.gamma * squared_distances(x, self.vectors))
        margins = narrowest_margins(self.pairs, kernel @ self.pair_weights + self.pair_bias)
        return margins, kernel @ self.vb_weights + self.vb_bias

    def estimate(self, features: Array) -> tuple[Array, Array]:
        margins, vb_mm = self.margins_and_vb(features)
        return softmax(margins * self.sharpness), vb_mm
