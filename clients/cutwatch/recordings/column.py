"""A long array in a temporary file."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

BLOCK_SAMPLES = 2**20
IN_MEMORY_BYTES = 2**20


class Column:
    """Not a memory map, whose pages would count against a container's memory."""

    def __init__(self, values: ArrayLike = (), dtype: DTypeLike = np.float32) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._dtype, self._length = np.dtype(dtype), 0
        self.append(values)

    def __len__(self) -> int:
        return self._length

    @np.errstate(over="ignore")  # what is too large becomes infinite, and is reported as such
    def append(self, values: ArrayLike) -> None:
        array = np.ascontiguousarray(values, self._dtype)
        self._file.seek(self._length * self._dtype.itemsize)
        self._file.write(array.data)
        self._length += len(array)

    def pad_to(self, length: int) -> None:
        while self._length < length:
            self.append(np.full(min(BLOCK_SAMPLES, length - self._length), np.nan, self._dtype))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Samples past the end are missing, and so NaN."""
        values = np.empty(stop - start, self._dtype)
        self._file.seek(start * self._dtype.itemsize)
        values[self._file.readinto(values.data) // self._dtype.itemsize :] = np.nan
        return values

    def blocks(self, overlap: int = 0) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each block with its first index. It ends with the first `overlap` of the next one."""
        for start in range(0, self._length - overlap, BLOCK_SAMPLES):
            yield start, self.read(start, min(self._length, start + BLOCK_SAMPLES + overlap))
