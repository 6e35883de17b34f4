"""Empirical mode decomposition, for the mean envelope energy of each intrinsic mode (IMF).

The kernels are plain loops on purpose: Numba compiles those in a fraction of the time that array
expressions take, and a first start waits for the compiler.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from cutwatch.feature_extraction.amplitude import Signal

MAX_IMFS = 10
MAX_SIFTS = 100
SIFT_TOLERANCE = 0.2
NAMES = tuple(f"envelope_energy_{number}" for number in range(1, MAX_IMFS + 1))


def envelope_energies(x: Signal, imfs: int = MAX_IMFS) -> list[float]:
    """For each IMF, the mean square of its envelopes' midline at its last sift; 0 if absent."""
    energies = [0.0] * imfs
    residue = x.copy()
    mode, midline = np.empty_like(x), np.empty_like(x)
    room = len(x) // 2 + 3
    scratch = np.empty(room, np.int64), np.empty(room), np.empty(room), np.empty(room)
    for number in range(imfs):
        mode[:] = residue
        for sift in range(MAX_SIFTS):
            midline[:] = 0
            if not all(add_half_envelope(mode, sign, midline, *scratch) for sign in (1.0, -1.0)):
                if sift == 0:
                    return energies  # too few extrema: what is left is the trend
                break
            change, size = float(midline @ midline), float(mode @ mode)
            energies[number] = change / len(x)
            mode -= midline
            if change < SIFT_TOLERANCE * size:
                break
        residue -= mode
    return energies


@numba.njit(cache=True, nogil=True, error_model="numpy")
def add_half_envelope(
    x: Signal,
    sign: float,
    out: Signal,
    knots: NDArray[np.int64],
    values: Signal,
    bends: Signal,
    factors: Signal,
) -> bool:
    """Add half the natural cubic spline through the maxima (sign 1) or minima (sign -1) to `out`.

    The first and last extremum are mirrored in the signal's ends. The other arrays are scratch.
    Returns False, and adds nothing, when there are fewer than two extrema.
    """
    last = len(x) - 1
    count = 1
    top = -1  # where the latest rise ended; a flat top counts once, at its middle
    for i in range(1, last + 1):
        slope = sign * (x[i] - x[i - 1])
        if slope > 0:
            top = i
        elif slope < 0 and top >= 0:
            knots[count] = (top + i - 1) // 2
            values[count] = x[top]
            count += 1
            top = -1
    if count < 3:
        return False
    knots[0], values[0] = -knots[1], values[1]
    knots[count], values[count] = 2 * last - knots[count - 1], values[count - 1]

    # The second derivatives, by the Thomas algorithm.
    bends[0] = factors[0] = bends[count] = 0.0
    for k in range(1, count):
        left, right = knots[k] - knots[k - 1], knots[k + 1] - knots[k]
        turn = (values[k + 1] - values[k]) / right - (values[k] - values[k - 1]) / left
        pivot = 2 * (left + right) - left * factors[k - 1]
        factors[k] = right / pivot
        bends[k] = (6 * turn - left * bends[k - 1]) / pivot
    for k in range(count - 1, 0, -1):
        bends[k] -= factors[k] * bends[k + 1]

    i = 0
    for k in range(count):
        width = knots[k + 1] - knots[k]
        slope = (values[k + 1] - values[k]) / width - width * (2 * bends[k] + bends[k + 1]) / 6
        cubic = (bends[k + 1] - bends[k]) / (6 * width)
        while i < knots[k + 1] and i <= last:
            t = i - knots[k]
            out[i] += 0.5 * (values[k] + t * (slope + t * (0.5 * bends[k] + t * cubic)))
            i += 1
    return True
