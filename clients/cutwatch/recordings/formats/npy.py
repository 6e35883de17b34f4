"""NumPy's NPY."""

from pathlib import Path
from typing import Any

import numpy as np

from cutwatch.recordings.formats.arrays import ArrayReader
from cutwatch.recordings.recording import Recording


class _Mapped:
    """Maps the file anew for each slice, so that the pages already read are let go."""

    def __init__(self, path: Path) -> None:
        self._path = path
        array = np.lib.format.open_memmap(path, "r")
        self.shape, self.dtype, self.size = array.shape, array.dtype, array.size

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(np.lib.format.open_memmap(self._path, "r")[index])


def read(path: Path) -> Recording:
    reader = ArrayReader(path)
    reader.add("", _Mapped(path))
    return reader.recording()
