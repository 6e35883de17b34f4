"""Signals from named arrays, as HDF5, MAT and NPY files hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cutwatch.recordings.column import BLOCK_SAMPLES
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.headings import RATE_NAMES, check_width, default_names, new_signal
from cutwatch.recordings.recording import Recording, Signal

NUMERIC = "fiub"


@dataclass
class ArrayReader:
    """Takes anything with a shape, a dtype and slices, and reads it a block at a time."""

    path: Path
    rate_hz: float | None = None
    simulated: bool = False
    _found: list[tuple[str, Signal, bool]] = field(default_factory=list)
    _values: list[str] = field(default_factory=list)

    def add(
        self,
        place: str,
        array: Any,
        rate_hz: float | None = None,
        unit: str = "",
        names: Sequence[str] = (),
    ) -> None:
        """`place` is the array's path in the file, with slashes."""
        name = place.rpartition("/")[2]
        fields = [f for f in array.dtype.names or () if array.dtype[f].kind in NUMERIC]
        if not array.size or not (fields or array.dtype.kind in NUMERIC):
            return
        if array.size == 1 and not fields:
            value = float(np.ravel(array[()])[0])
            if name.casefold() in RATE_NAMES:
                self.rate_hz = value
            else:
                self._values.append(f"{place} = {value:g}")
            return
        if len(array.shape) > 2:
            raise FormatError(f"{place} has shape {array.shape}; it needs one or two dimensions")
        length = max(array.shape)
        width = len(fields) or array.size // length
        check_width(len(self._found) + width)

        def rows(start: int, stop: int) -> np.ndarray:
            """Time runs along the longer side."""
            if fields:
                return np.stack([array[start:stop][name] for name in fields], axis=1)
            block = array[start:stop] if array.shape[0] == length else array[:, start:stop].T
            return np.asarray(block).reshape(-1, width)

        names = fields or (
            list(names) if len(names) == width else [name] * (width == 1 and bool(name))
        )
        signals = [new_signal(n, unit, rate_hz) for n in names or default_names(rows(0, 100))]
        step = max(1, 4 * BLOCK_SAMPLES // width)
        for start in range(0, length, step):
            for signal, values in zip(signals, rows(start, start + step).T, strict=True):
                signal.values.append(values)
        folder = place.removesuffix(name) if names == [name] else f"{place}/"
        self._found += [(folder, signal, bool(names)) for signal in signals]

    def recording(self, notes: Sequence[str] = ()) -> Recording:
        """A name gets its path only where it would otherwise repeat."""
        names = [signal.name.casefold() for _, signal, _ in self._found]
        signals = [
            replace(
                signal,
                name=signal.name if names.count(name) == 1 else folder + signal.name,
                rate_hz=signal.rate_hz or self.rate_hz,
            )
            for (folder, signal, _), name in zip(self._found, names, strict=True)
        ]
        values = [f"Single values: {', '.join(self._values[:20])}."] if self._values else []
        named = any(named and not signal.is_clock for _, signal, named in self._found)
        return Recording(self.path, signals, [*notes, *values], self.simulated, named)
