"""Features by name. Changing a definition means raising FEATURE_VERSION in `runtime.bundles`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.client.packing import Samples
from cutwatch.feature_extraction import amplitude, distortion, emd, spectrum

NAMES = (*amplitude.NAMES, *distortion.NAMES, *spectrum.NAMES, *emd.NAMES)


def extract(samples: ArrayLike, rate_hz: float, names: Sequence[str] = NAMES) -> list[float]:
    """The named features of one channel. Only the transforms that they need are computed."""
    x = np.ascontiguousarray(samples, dtype=np.float64)
    values: dict[str, float] = {}
    for family in (amplitude, distortion, spectrum):
        if any(name in family.NAMES for name in names):
            values.update(zip(family.NAMES, family.compute(x, rate_hz), strict=True))
    del x  # EMD makes a copy of its own, and a cut may be hundreds of megabytes
    if imfs := max((emd.NAMES.index(name) + 1 for name in names if name in emd.NAMES), default=0):
        values.update(zip(emd.NAMES, emd.envelope_energies(samples, imfs), strict=False))
    return [values[name] for name in names]


def extract_frames(
    samples: Samples, rate_hz: float, names: Sequence[str], frames: int
) -> list[float]:
    """The features of each of a cut's equal parts, one part after the other."""
    return [
        value
        for frame in np.array_split(samples, frames)
        for value in extract(frame, rate_hz, names)
    ]
