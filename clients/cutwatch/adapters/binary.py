"""Numbers as bytes, in any of the four orders. A is the most significant byte."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutwatch.adapters.troubles import WiringError

ByteOrder = Literal["ABCD", "CDAB", "BADC", "DCBA"]
WholeType = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64"]
NumberType = WholeType | Literal["float32", "float64"]


def size_of(kind: NumberType) -> int:
    return np.dtype(kind).itemsize


def reordered(data: bytes, size: int, order: ByteOrder) -> bytes:
    """Between big-endian and `order`, either way, for items of `size` bytes."""
    if len(data) % size:
        raise WiringError(f"{len(data)} bytes are not whole numbers of {size} bytes")
    words = np.frombuffer(data, np.uint8).reshape(-1, size // 2, 2)
    word_step = -1 if order in ("CDAB", "DCBA") else 1
    byte_step = -1 if order in ("BADC", "DCBA") else 1
    return words[:, ::word_step, ::byte_step].tobytes()


def decode(data: bytes, kind: NumberType, order: ByteOrder) -> NDArray[Any]:
    return np.frombuffer(reordered(data, size_of(kind), order), np.dtype(kind).newbyteorder(">"))


def encode(values: ArrayLike, kind: NumberType, order: ByteOrder) -> bytes:
    array = np.asarray(values).astype(np.dtype(kind).newbyteorder(">"))
    return reordered(array.tobytes(), size_of(kind), order)
