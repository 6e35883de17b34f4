"""Samples on the wire: little-endian float32, one row per instant."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples = NDArray[np.float32]

WIRE = np.dtype("<f4")
SAMPLE_BYTES = WIRE.itemsize


def samples_per_hop(rate_hz: float, hop_ms: int) -> Fraction:
    """Exact, so that hops do not drift where they hold no whole number of samples."""
    return Fraction(rate_hz).limit_denominator(10**6) * hop_ms / 1000


def pack(values: ArrayLike) -> bytes:
    return np.asarray(values, WIRE).tobytes()


def unpack(data: bytes, columns: int) -> Samples:
    """A read-only view of shape (rows, columns)."""
    return np.frombuffer(data, WIRE).reshape(-1, columns)


def unpack_list(data: bytes) -> list[float]:
    values: list[float] = np.frombuffer(data, WIRE).tolist()
    return values
