"""The raw samples of one rate, between their arrival and their hop."""

import zlib

import numpy as np

from cutwatch.client.packing import SAMPLE_BYTES, Samples, unpack
from cutwatch.runtime import limits
from cutwatch.runtime.layout import RateGroup
from cutwatch.v1.signal_ingest_pb2 import RateState
from cutwatch.v1.signal_pb2 import SampleBlock

REMEMBERED_BLOCKS = 16


class BadBlockError(Exception):
    def __init__(self, text: str, code: str = "INVALID_ARGUMENT") -> None:
        super().__init__(text)
        self.code = code


class RateBuffer:
    def __init__(self, group: RateGroup, state: RateState, next_hop: int) -> None:
        self.group = group
        self.received = state.received
        self._columns = len(group.channels)
        self._position = group.edge(next_hop)
        self._recent = state.recent_blocks[:]
        self._waiting = [(block.first_index, block.samples) for block in state.waiting[:]]
        self._row_bytes = self._columns * SAMPLE_BYTES

    def add(self, block: SampleBlock) -> None:
        rate_hz, first, data = self.group.rate_hz, block.first_index, block.samples
        if block.channel_count != self._columns:
            names = ", ".join(channel.name for channel in self.group.channels)
            raise BadBlockError(
                f"The block has {block.channel_count} channels at {rate_hz:g} Hz, "
                f"but the profile has {self._columns}: {names}."
            )
        if len(data) % self._row_bytes:
            raise BadBlockError(
                f"The block's {len(data)} bytes are not whole rows of {self._columns} float32."
            )
        if not data:
            return
        checksum = zlib.crc32(data, first & 0xFFFFFFFF)
        if first < self.received:
            if checksum in self._recent:
                return
            raise BadBlockError(
                f"A chunk is out of order: it starts at sample {first} of {rate_hz:g} Hz, "
                f"but samples up to {self.received} have come already."
            )
        if first - max(self.received, self._position) > limits.MAX_GAP_S * rate_hz:
            raise BadBlockError(
                f"Sample {first} of {rate_hz:g} Hz leaves a gap of over {limits.MAX_GAP_S} s; "
                "open a new stream, and count its samples from 0.",
                "OUT_OF_RANGE",
            )
        self._waiting.append((first, data))
        self._recent.append(checksum)
        self.received = first + len(data) // self._row_bytes

    def rows(self, start: int, end: int) -> tuple[Samples, np.ndarray | None]:
        """Samples from start to end, NaN where none came, and a mask of those rows if need be."""
        for first, data in self._waiting:
            if first <= start and (end - first) * self._row_bytes <= len(data):
                return unpack(data, self._columns)[start - first : end - first], None
        samples = np.full((end - start, self._columns), np.nan, np.float32)
        missing = np.ones(end - start, bool)
        for first, data in self._waiting:
            block = unpack(data, self._columns)
            low, high = max(first, start), min(first + len(block), end)
            if low < high:
                samples[low - start : high - start] = block[low - first : high - first]
                missing[low - start : high - start] = False
        return samples, missing

    def save(self, state: RateState, keep_from: int) -> None:
        state.received = self.received
        state.recent_blocks.extend(self._recent[-REMEMBERED_BLOCKS:])
        for first, data in self._waiting:
            start = max(first, keep_from)
            if rest := data[(start - first) * self._row_bytes :]:
                state.waiting.add(first_index=start, samples=rest)
