"""A trained RBF support vector machine, as plain arrays."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Array = NDArray[np.float64]

CLASSES = ("green", "yellow", "red")
GREEN_UP_TO_MM = 0.15
RED_FROM_MM = 0.30
# Wear is rounded to this before it is classed, so 0.30000001 and 0.29999 are both red.
VB_DECIMALS = 3
_STEP_MM = 10.0**-VB_DECIMALS
VB_BANDS_MM = np.array(
    [
        [0, GREEN_UP_TO_MM],
        [GREEN_UP_TO_MM + _STEP_MM, RED_FROM_MM - _STEP_MM],
        [RED_FROM_MM, np.inf],
    ]
)


def wear_classes(vb_mm: Array) -> NDArray[np.int64]:
    """Indexes into CLASSES."""
    rounded = np.round(vb_mm, VB_DECIMALS)
    return (rounded > GREEN_UP_TO_MM).astype(np.int64) + (rounded >= RED_FROM_MM)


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


@dataclass(frozen=True)
class WearSvm:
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
        """Each class's narrowest margin over another, -inf if never trained; and raw VB in mm."""
        x = scaled(features, self.typical, self.mean, self.deviation)
        kernel = np.exp(-self.gamma * squared_distances(x, self.vectors))
        duels = kernel @ self.pair_weights + self.pair_bias
        margins = np.full((len(x), len(CLASSES)), -np.inf)
        margins[:, np.unique(self.pairs)] = np.inf
        for (first, second), duel in zip(self.pairs, duels.T, strict=True):
            margins[:, first] = np.minimum(margins[:, first], -duel)
            margins[:, second] = np.minimum(margins[:, second], duel)
        return margins, kernel @ self.vb_weights + self.vb_bias

    def predict(self, features: Array) -> tuple[Array, Array]:
        """Probabilities (cuts, 3), and VB in mm, which never contradicts the likeliest class."""
        margins, vb_mm = self.margins_and_vb(features)
        low, high = VB_BANDS_MM[margins.argmax(axis=1)].T
        return softmax(margins * self.sharpness), np.clip(vb_mm, low, high)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in asdict(self).items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**safetensors.numpy.load(data))
