"""Recordings with named columns: CSV and Parquet."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from cutwatch.client.packing import Samples
from cutwatch.recordings.recording import Recording, RecordingError

SECONDS_COLUMNS = ("time", "time_s", "t", "seconds", "timestamp")
ROW_NUMBER_COLUMNS = ("", "index", "__index_level_0__")
# Steps may stray this far from the mean, which allows for times written with few decimals.
MAX_STEP_ERROR = 0.5
RATE_DIGITS = 5


def read_csv(path: Path) -> Recording:
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    table = pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter))
    if all(_is_number(name) for name in table.column_names):
        raise RecordingError(f"{path} has no header; put the channels' names in its first row.")
    return _from_table(path, table)


def read_parquet(path: Path) -> Recording:
    return _from_table(path, pyarrow.parquet.read_table(path))


def write_parquet(
    path: Path, channels: Mapping[str, Samples], rate_hz: float, simulated: bool
) -> None:
    metadata = {"rate_hz": repr(rate_hz), "simulated": str(simulated).lower()}
    pyarrow.parquet.write_table(pa.table(dict(channels), metadata=metadata), path)


def _from_table(path: Path, table: pa.Table) -> Recording:
    metadata = table.schema.metadata or {}
    rate_hz = float(metadata[b"rate_hz"]) if b"rate_hz" in metadata else None
    names = [name.strip() for name in table.column_names]
    channels = {}
    for name, column in zip(names, table.columns, strict=True):
        key = name.casefold()
        if key in ROW_NUMBER_COLUMNS:
            continue
        if [other.casefold() for other in names].count(key) > 1:
            raise RecordingError(f"{path} has two columns named {name}; rename one.")
        numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        if pa.types.is_timestamp(column.type):
            instants = column.to_numpy()
            rate_hz = _rate(path, name, (instants - instants[:1]) / np.timedelta64(1, "s"))
        elif numeric and key in SECONDS_COLUMNS:
            rate_hz = _rate(path, name, column.to_numpy().astype(np.float64))
        elif numeric:
            channels[name] = column.to_numpy().astype(np.float32)
        elif pa.types.is_string(column.type):
            _refuse_if_mostly_numbers(path, name, column.slice(0, 100_000).to_pylist())
    return Recording(path, channels, rate_hz, metadata.get(b"simulated") == b"true")


def _refuse_if_mostly_numbers(path: Path, name: str, cells: list[str | None]) -> None:
    """A column of words is left out, but one stray word must not cost a channel unseen."""
    words = [(row, cell) for row, cell in enumerate(cells, 1) if cell and not _is_number(cell)]
    if 2 * len(words) <= len(cells):
        where = f'"{words[0][1]}" in data row {words[0][0]}' if words else "text"
        raise RecordingError(f"{path}: column {name} has {where}, where a number belongs.")


def _rate(path: Path, name: str, seconds: np.ndarray) -> float | None:
    if len(seconds) < 2:
        return None
    steps = np.diff(seconds)
    mean = steps.mean()
    if not (mean > 0 and np.abs(steps - mean).max() < MAX_STEP_ERROR * mean):
        raise RecordingError(f"{path}: column {name} does not rise in even steps; resample it.")
    return float(f"{1 / mean:.{RATE_DIGITS}g}")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
