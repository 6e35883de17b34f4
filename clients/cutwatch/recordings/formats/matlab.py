"""MATLAB's MAT files."""

import math
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import scipy.io

from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.files import split_record
from cutwatch.recordings.formats import hdf5
from cutwatch.recordings.formats.arrays import ArrayReader
from cutwatch.recordings.headings import MAX_CHANNELS
from cutwatch.recordings.recording import Recording

# Before version 7.3, a variable can only be read whole.
MAX_VARIABLE_NUMBERS = 2**26


def read(path: Path) -> Recording:
    file, record = split_record(path)
    if h5py.is_hdf5(file):
        if record is not None:
            raise FormatError("a record can be chosen only in files older than version 7.3")
        return hdf5.read(file)
    reader, notes = ArrayReader(path), []

    def add(place: str, value: np.ndarray) -> None:
        if not isinstance(value, np.ndarray):
            return None
        if not value.dtype.names:
            return reader.add(place, value)
        records = list(enumerate(value.ravel(), 1))
        if len(records) > 1:
            if record is not None and not 1 <= record <= len(records):
                raise FormatError(f"{place} has {len(records)} records, counted from 1")
            if record is None:
                notes.append(f"{place} has {len(records)} records; read one as {file.name}#1.")
            shown = max(1, MAX_CHANNELS // len(value.dtype.names))
            records = records[record - 1 : record] if record else records[:shown]
        for number, fields in records:
            for name in value.dtype.names:
                add(
                    f"{place}({number})/{name}" if len(records) > 1 else f"{place}/{name}",
                    fields[name],
                )
        return None

    variables = scipy.io.whosmat(str(file))
    for name, shape, _ in variables:
        if math.prod(shape) > MAX_VARIABLE_NUMBERS:
            raise FormatError(f"{name} has over {MAX_VARIABLE_NUMBERS} numbers; save it with -v7.3")
    for name, _, _ in variables:
        add(name, scipy.io.loadmat(str(file), variable_names=[name])[name])
    return replace(reader.recording(notes), path=path)
