"""The eight features that describe a signal's amplitude."""

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]

NAMES = (
    "mean",
    "rms",
    "std",
    "shape_factor",
    "peak",
    "crest_factor",
    "clearance_factor",
    "impulse_factor",
)


def ratio(above: float, below: float) -> float:
    """A flat zero signal has no shape, so its ratios are 0."""
    return above / below if below else 0.0


def compute(x: Signal, rate_hz: float) -> list[float]:
    magnitude = np.abs(x)
    rms = float(np.sqrt(x @ x / len(x)))
    mean_magnitude, peak = float(magnitude.mean()), float(magnitude.max())
    return [
        float(x.mean()),
        rms,
        float(x.std(ddof=1)),
        ratio(rms, mean_magnitude),
        peak,
        ratio(peak, rms),
        ratio(peak, float(np.sqrt(magnitude, out=magnitude).mean()) ** 2),
        ratio(peak, mean_magnitude),
    ]
