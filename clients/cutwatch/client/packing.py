"""Samples on the wire: little-endian float32, one row per instant."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples = NDArray[np.float32]

WIRE = np.dtype("<f4")
SAMPLE_BYTES = WIRE.itemsize


def pack(values: ArrayLike) -> bytes:
    return np.asarray(values, WIRE).tobytes()


def unpack(data: bytes, columns: int) -> Samples:
    """A read-only view of shape (rows, columns)."""
    return np.frombuffer(data, WIRE).reshape(-1, columns)


def unpack_list(data: bytes) -> list[float]:
    values: list[float] = np.frombuffer(data, WIRE).tolist()
    return values
