"""Features by name. Changing a definition means raising FEATURE_VERSION in `runtime.bundles`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.feature_extraction import amplitude, distortion, emd, spectrum

NAMES = (*amplitude.NAMES, *distortion.NAMES, *spectrum.NAMES, *emd.NAMES)


def extract(samples: ArrayLike, rate_hz: float, names: Sequence[str] = NAMES) -> list[float]:
    """The named features of one channel. Only the transforms that they need are computed."""
    x = np.ascontiguousarray(samples, dtype=np.float64)
    values: dict[str, float] = {}
    for family in (amplitude, distortion, spectrum):
        if any(name in family.NAMES for name in names):
            values.update(zip(family.NAMES, family.compute(x, rate_hz), strict=True))
    if imfs := max((emd.NAMES.index(name) + 1 for name in names if name in emd.NAMES), default=0):
        values.update(zip(emd.NAMES, emd.envelope_energies(x, imfs), strict=False))
    return [values[name] for name in names]
