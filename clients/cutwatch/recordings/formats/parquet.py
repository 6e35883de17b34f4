"""Parquet: numeric columns, with a time column or `rate_hz` in the metadata."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from cutwatch.client.packing import Samples
from cutwatch.recordings.formats import arrow
from cutwatch.recordings.headings import check_width, is_row_number, new_clock, new_signal
from cutwatch.recordings.recording import Recording
from cutwatch.recordings.units import split_heading

BUFFER_BYTES = 2**20


def read(path: Path) -> Recording:
    with pyarrow.parquet.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
        schema = file.schema_arrow
        check_width(len(schema))
        metadata = schema.metadata or {}
        rate_hz = float(metadata[b"rate_hz"]) if b"rate_hz" in metadata else None
        signals, others = {}, []
        for place, column in enumerate(schema):
            name, unit = split_heading(column.name.strip())
            signal = new_signal(name, unit, rate_hz)
            if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
                signals[place] = new_clock(name)
            elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
                signals.update({} if is_row_number(name) else {place: signal})
            elif signal.is_clock:
                signals[place] = new_clock(name)
            else:
                others.append(name)
        arrow.fill(signals, file.iter_batches(use_threads=False))
    notes = [f"Left out as text: {', '.join(others)}."] if others else []
    return Recording(path, list(signals.values()), notes, metadata.get(b"simulated") == b"true")


def write(path: Path, channels: Mapping[str, Samples], rate_hz: float, simulated: bool) -> None:
    metadata = {"rate_hz": repr(rate_hz), "simulated": str(simulated).lower()}
    pyarrow.parquet.write_table(pa.table(dict(channels), metadata=metadata), path)
