"""Empirical mode decomposition, for the mean envelope energy of each intrinsic mode (IMF).

The kernels are plain loops on purpose: Numba compiles those in a fraction of the time that array
expressions take, and a first start waits for the compiler.
"""

from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutwatch.feature_extraction.amplitude import Signal

MAX_IMFS = 10
MAX_SIFTS = 100
SIFT_TOLERANCE = 0.2
NAMES = tuple(f"envelope_energy_{number}" for number in range(1, MAX_IMFS + 1))


def envelope_energies(x: ArrayLike, imfs: int = MAX_IMFS) -> list[float]:
    """For each IMF, the mean square of its envelopes' midline at its last sift; 0 if absent."""
    return [*(energy for energy, _ in decompose(x, imfs)), *[0.0] * imfs][:imfs]


def decompose(x: ArrayLike, imfs: int = MAX_IMFS) -> Iterator[tuple[float, int]]:
    """Each IMF's envelope energy, and the sifts that it took."""
    # What the sifts take from one mode is the next one, so no residue need be kept.
    mode = np.array(x, np.float64)
    taken, midline = np.zeros_like(mode), np.zeros_like(mode)
    room = len(mode) // 2 + 3
    scratch = np.empty(room, np.int64), np.empty(room), np.empty(room), np.empty(room)
    for _ in range(imfs):
        energy, sifts = _sift(mode, taken, midline, *scratch)
        if not sifts:
            return  # too few extrema: what is left is the trend
        yield energy, sifts
        mode, taken = taken, mode


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _sift(
    mode: Signal,
    taken: Signal,
    midline: Signal,
    knots: NDArray[np.int64],
    values: Signal,
    bends: Signal,
    factors: Signal,
) -> tuple[float, int]:
    """Sift `mode` in place, and leave the sum of its midlines in `taken`."""
    energy = 0.0
    for i in range(len(mode)):
        taken[i] = 0.0
    for sift in range(MAX_SIFTS):
        for sign in (1.0, -1.0):
            if not add_half_envelope(mode, sign, midline, knots, values, bends, factors):
                for i in range(len(mode)):
                    midline[i] = 0.0
                return energy, sift
        change = size = 0.0
        for i in range(len(mode)):
            change += midline[i] * midline[i]
            size += mode[i] * mode[i]
            mode[i] -= midline[i]
            taken[i] += midline[i]
            midline[i] = 0.0
        energy = change / len(mode)
        if change < SIFT_TOLERANCE * size:
            return energy, sift + 1
    return energy, MAX_SIFTS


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
