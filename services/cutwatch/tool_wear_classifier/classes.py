"""Green, yellow and red, and what every wear model has in common."""

from dataclasses import asdict, dataclass
from typing import Protocol, Self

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


class WearModel(Protocol):
    def estimate(self, features: Array) -> tuple[Array, Array]:
        """Probabilities (cuts, 3) and raw VB in mm, from a row of features for each cut."""

    def to_bytes(self) -> bytes: ...


def predict(model: WearModel, features: Array) -> tuple[Array, Array]:
    """As `estimate`, but VB never contradicts the likeliest class."""
    probabilities, vb_mm = model.estimate(features)
    low, high = VB_BANDS_MM[probabilities.argmax(axis=1)].T
    return probabilities, np.clip(vb_mm, low, high)


@dataclass(frozen=True)
class Arrays:
    """A model whose fields are all arrays, and so are safetensors."""

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in asdict(self).items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**safetensors.numpy.load(data))
