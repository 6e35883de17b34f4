"""Joins small chunks into one for each hop. The gateway could do nothing with them sooner."""

from collections.abc import Iterable, Iterator

from cutwatch.client.hops import HopGrid
from cutwatch.client.packing import SAMPLE_BYTES
from cutwatch.v1.gateway_pb2 import Opened
from cutwatch.v1.signal_pb2 import Chunk, SampleBlock

JOINED_BYTES = 2**18


class Gatherer:
    """All pieces start in one hop, so their context and times mean the same once joined."""

    def __init__(self, opened: Opened) -> None:
        rates_hz = {channel.rate_hz for channel in opened.channels}
        # With several rates, any chunk may be the one that a hop waits for.
        self._gathers = len(rates_hz) == 1
        self._hop_of = HopGrid(max(rates_hz), opened.hop_ms).hop_of
        self._row_bytes = len(opened.channels) * SAMPLE_BYTES
        self._max_bytes = opened.max_chunk_bytes // 4
        self._head: Chunk | None = None
        self._pieces: list[bytes] = []
        self._end = 0

    def add(self, chunk: Chunk) -> list[Chunk]:
        """The chunks that are now due."""
        block = chunk.blocks[0]
        samples = block.samples
        if not (self._gathers and samples):
            return [*self.flush(), chunk]
        due = self.flush() if block.first_index != self._end else []
        if self._head is None:
            self._head = chunk
        else:
            _merge_facts(self._head, chunk)
        self._pieces.append(samples)
        start, self._end = (
            self._head.blocks[0].first_index,
            block.first_index + len(samples) // self._row_bytes,
        )
        is_large = (self._end - start) * self._row_bytes >= self._max_bytes
        if is_large or self._hop_of(self._end) > self._hop_of(start):
            due += self.flush()
        return due

    def flush(self) -> list[Chunk]:
        head, pieces = self._head, self._pieces
        self._head, self._pieces = None, []
        if head is None:
            return []
        if len(pieces) > 1:
            head.blocks[0].samples = b"".join(pieces)
        return [head]


def _merge_facts(head: Chunk, later: Chunk) -> None:
    if later.HasField("context"):
        head.context.CopyFrom(later.context)
    head.traceparent = later.traceparent or head.traceparent
    first, block = head.blocks[0], later.blocks[0]
    if block.first_time_ns:
        earlier_s = (block.first_index - first.first_index) / block.rate_hz
        first.first_time_ns = block.first_time_ns - round(earlier_s * 1e9)


def joined_chunks(blocks: Iterable[SampleBlock]) -> Iterator[Chunk]:
    """The samples alone, in the same order, in chunks with one block for each rate."""
    runs: dict[float, tuple[SampleBlock, bytearray]] = {}

    def flush() -> Chunk:
        chunk = Chunk()
        for rate_hz, (first, samples) in runs.items():
            chunk.blocks.add(
                rate_hz=rate_hz,
                first_index=first.first_index,
                channel_count=first.channel_count,
                samples=bytes(samples),
            )
        runs.clear()
        return chunk

    for block in blocks:
        if not (samples := block.samples):
            continue
        first, held = runs.get(block.rate_hz, (block, bytearray()))
        end = first.first_index + len(held) // (first.channel_count * SAMPLE_BYTES)
        size = len(samples) + sum(len(each) for _, each in runs.values())
        if runs and (block.first_index != end or size > JOINED_BYTES):
            yield flush()
        runs.setdefault(block.rate_hz, (block, bytearray()))[1].extend(samples)
    if runs:
        yield flush()
