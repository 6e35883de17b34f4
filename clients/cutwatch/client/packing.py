"""Samples on the wire: little-endian float32, one row per instant."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples = NDArray[np.float32]

SAMPLE_BYTES = 4


def samples_per_hop(rate_hz: float, hop_ms: int) -> Fraction:
    """Exact, so that hops do not drift where they hold no whole number of samples."""
    return Fraction(rate_hz).limit_denominator(10**6) * hop_ms / 1000


def pack(values: ArrayLike) -> bytes:
    return np.asarray(values, dtype="<f4").tobytes()


def unpack(data: bytes, columns: int) -> Samples:
    """A read-only view of shape (rows, columns)."""
    return np.frombuffer(data, dtype="<f4").reshape(-1, columns)
