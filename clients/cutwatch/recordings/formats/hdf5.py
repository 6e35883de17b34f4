"""HDF5, and MAT files of version 7.3, which are HDF5 too."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike

from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.arrays import ArrayReader
from cutwatch.recordings.headings import RATE_NAMES
from cutwatch.recordings.recording import Recording, Wanted

NAME_ATTRIBUTES = ("channels", "columns", "names")


def read(path: Path) -> Recording:
    reader = ArrayReader(path)

    def visit(place: str, item: h5py.HLObject) -> None:
        if not isinstance(item, h5py.Dataset) or place.startswith("#refs#"):
            return
        attributes = {**item.file.attrs, **item.parent.attrs, **item.attrs}
        texts = {key.casefold(): _texts(value) for key, value in attributes.items()}
        if texts.get("matlab_class") == ["char"] or "matlab_empty" in texts:
            return
        _check_written(place, item)
        rate = _first(texts, RATE_NAMES)
        unit = "".join(_first(texts, ("unit", "units"))[:1])
        names = _first(texts, NAME_ATTRIBUTES)
        reader.add(place, item, float(rate[0]) if rate else None, unit, names)

    with h5py.File(path) as file:
        reader.simulated = bool(file.attrs.get("simulated", False))
        file.visititems(visit)
    return reader.recording()


class Writer:
    """Appends to a recording. It gets its name only when closed, so none is ever cut short."""

    def __init__(self, path: Path, channels: Sequence[Wanted], simulated: bool) -> None:
        self._path, self._partial = path, path.with_suffix(".partial")
        self._file = h5py.File(self._partial, "x")
        self._file.attrs["simulated"] = simulated
        self._items = {}
        for place, channel in enumerate(channels):
            item = self._file.create_dataset(f"{place:03}", (0,), "f4", maxshape=(None,))
            item.attrs.update(names=[channel.name], rate_hz=channel.rate_hz)
            self._items[channel.name] = item

    def append(self, piece: Mapping[str, np.ndarray]) -> None:
        for name, values in piece.items():
            item = self._items[name]
            item.resize((len(item) + len(values),))
            item[len(item) - len(values) :] = values

    def close(self) -> None:
        self._file.close()
        self._partial.rename(self._path)


def _texts(value: ArrayLike) -> list[str]:
    return [item.decode() if isinstance(item, bytes) else str(item) for item in np.ravel(value)]


def _first(texts: Mapping[str, list[str]], keys: tuple[str, ...]) -> list[str]:
    return next((texts[key] for key in keys if key in texts), [])


def _check_written(place: str, item: h5py.Dataset) -> None:
    """HDF5 gives zeros for space that a logger set aside and never filled."""
    if item.chunks:
        sides = zip(item.shape, item.chunks, strict=True)
        whole = item.id.get_num_chunks() >= math.prod(-(-size // chunk) for size, chunk in sides)
    else:
        whole = item.id.get_storage_size() >= item.nbytes
    if not whole and not (item.dtype.kind == "f" and np.isnan(item.fillvalue)):
        raise FormatError(f"part of {place} was never written; the file is cut short")
