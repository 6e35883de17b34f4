"""Recordings stored as arrays: HDF5 and NPY."""

from pathlib import Path

import h5py
import numpy as np

from cutwatch.client.packing import Samples
from cutwatch.recordings.recording import Recording, RecordingError

MAX_COLUMNS = 256


def read_npy(path: Path) -> Recording:
    return Recording(path, _columns(path, np.load(path, allow_pickle=False)))


def read_hdf5(path: Path) -> Recording:
    """One 2-D data set, or a 1-D data set for each channel."""
    with h5py.File(path) as file:
        sets = {
            name: item
            for name, item in file.items()
            if isinstance(item, h5py.Dataset) and item.ndim and item.dtype.kind in "fiu"
        }
        rates = [
            item.attrs["rate_hz"] for item in (*sets.values(), file) if "rate_hz" in item.attrs
        ]
        shapes = {item.shape for item in sets.values()}
        if len(shapes) == 1 and len(shapes.pop()) == 1 and len(set(rates)) <= 1:
            channels = {name: item[:].astype(np.float32) for name, item in sets.items()}
        elif len(sets) == 1:
            channels = _columns(path, sets.popitem()[1][:])
        else:
            raise RecordingError(
                f"{path} must hold one 2-D data set, or 1-D ones of one length and rate."
            )
    return Recording(path, channels, float(rates[0]) if rates else None)


def _columns(path: Path, array: np.ndarray) -> dict[str, Samples]:
    rows = array[:, None] if array.ndim == 1 else array
    if rows.ndim != 2 or rows.shape[1] > MAX_COLUMNS or rows.dtype.kind not in "fiu":
        raise RecordingError(
            f"{path} holds {array.dtype} of shape {array.shape}; "
            "it needs numbers, with a row for each sample and a column for each channel."
        )
    count = rows.shape[1]
    # Three unnamed columns are nearly always one accelerometer.
    names = ["x", "y", "z"] if count == 3 else [f"ch{number}" for number in range(1, count + 1)]
    return dict(zip(names, rows.astype(np.float32).T, strict=True))
