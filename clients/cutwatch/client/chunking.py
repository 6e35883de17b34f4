"""From a caller's arrays to numbered chunks."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from cutwatch.client.errors import MisuseError
from cutwatch.client.packing import Samples, pack
from cutwatch.v1.gateway_pb2 import Opened
from cutwatch.v1.signal_pb2 import Chunk

Signals = ArrayLike | Mapping[str, ArrayLike]
"""An array of shape (samples, channels), or one array for each channel by its name."""

# Short enough that the rates of a long send stay abreast, and a backlog is shed in small steps.
MAX_CHUNK_S = 1


class Chunker:
    def __init__(self, opened: Opened) -> None:
        self._names: dict[float, list[str]] = {}
        for channel in opened.channels:
            self._names.setdefault(channel.rate_hz, []).append(channel.name)
        self.next_index = dict.fromkeys(self._names, 0)
        self._max_bytes = opened.max_chunk_bytes // 2

    def skip(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise MisuseError("A gap must be 0 seconds or longer.")
        for rate_hz in self.next_index:
            self.next_index[rate_hz] += round(seconds * rate_hz)

    def marker(self) -> Chunk:
        """A chunk with no samples, at the place of the next one."""
        chunk, rate_hz = Chunk(), max(self._names)
        self._add_block(chunk, rate_hz, np.empty((0, len(self._names[rate_hz])), np.float32))
        return chunk

    def arrange(self, signals: Signals) -> dict[float, Samples]:
        """One array of shape (samples, channels) for each rate that `signals` has."""
        if isinstance(signals, Mapping):
            return self._by_name({name.casefold(): _floats(x) for name, x in signals.items()})
        if len(self._names) > 1:
            raise MisuseError("This machine's channels differ in rate, so send them by name.")
        ((rate_hz, names),) = self._names.items()
        rows = _floats(signals)
        rows = rows[:, None] if rows.ndim == 1 and len(names) == 1 else rows
        if rows.shape[1:] != (len(names),):
            raise MisuseError(
                f"Samples must have shape (n, {len(names)}), a column for each channel of "
                f"{', '.join(names)}; these have shape {rows.shape}."
            )
        return {rate_hz: rows}

    def _by_name(self, arrays: dict[str, Samples]) -> dict[float, Samples]:
        blocks = {}
        for rate_hz, names in self._names.items():
            columns = [arrays.pop(name.casefold()) for name in names if name.casefold() in arrays]
            if not columns:
                continue
            if len(columns) < len(names) or {c.shape for c in columns} != {(columns[0].size,)}:
                raise MisuseError(f"Send {', '.join(names)} together, as 1-D arrays of one length.")
            blocks[rate_hz] = np.stack(columns, axis=1)
        if arrays:
            raise MisuseError(f"This machine has no channel named {', '.join(arrays)}.")
        return blocks

    def chunks(self, blocks: dict[float, Samples]) -> Iterator[Chunk]:
        seconds = max((len(rows) / rate_hz for rate_hz, rows in blocks.items()), default=0)
        size = sum(rows.nbytes for rows in blocks.values())
        pieces = math.ceil(max(seconds / MAX_CHUNK_S, size / self._max_bytes))
        for piece in range(pieces):
            chunk = Chunk()
            for rate_hz, rows in blocks.items():
                # Rounded up, so that a slow channel's sample is never behind its time.
                start, end = (-(-len(rows) * k // pieces) for k in (piece, piece + 1))
                if start < end:
                    self._add_block(chunk, rate_hz, rows[start:end])
            if chunk.blocks:
                yield chunk

    def _add_block(self, chunk: Chunk, rate_hz: float, rows: Samples) -> None:
        chunk.blocks.add(
            rate_hz=rate_hz,
            first_index=self.next_index[rate_hz],
            channel_count=rows.shape[1],
            samples=pack(rows),
        )
        self.next_index[rate_hz] += len(rows)


def _floats(values: ArrayLike) -> Samples:
    """Masked samples become NaN, so that they are reported and not judged."""
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.asarray(values, np.float32).filled(np.nan)
        return np.asarray(values).astype(np.float32, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise MisuseError(f"Samples must be an array of real numbers: {error}.") from error
