"""The chunks that the gateway has yet to get, or may need again."""

import time
from collections import deque
from dataclasses import dataclass

from cutwatch.client.gathering import joined_chunks
from cutwatch.client.packing import SAMPLE_BYTES
from cutwatch.v1.gateway_pb2 import Ack, MonitorRequest
from cutwatch.v1.signal_pb2 import Chunk

# What a kept chunk costs besides its samples, which matters when chunks are tiny.
ENTRY_BYTES = 1024


@dataclass(frozen=True, slots=True)
class _Entry:
    request: MonitorRequest
    ready_ns: int
    size: int
    last_samples: dict[float, int]
    """By rate. For an empty block, the sample that it stands before."""


class Backlog:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._sent: deque[_Entry] = deque()
        self._unsent: deque[_Entry] = deque()
        self._judged: dict[float, int] = {}
        self.checkpoint = b""
        self.newest_s = 0.0

    @property
    def is_full(self) -> bool:
        return self._bytes > self._max_bytes

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def add(self, chunk: Chunk) -> None:
        self._unsent.append(entry := _entry(chunk))
        self._bytes += entry.size
        for block in chunk.blocks:
            if block.samples:
                last_s = entry.last_samples[block.rate_hz] / block.rate_hz
                self.newest_s = max(self.newest_s, last_s)

    def take_unsent(self) -> MonitorRequest:
        entry = self._unsent.popleft()
        self._sent.append(entry)
        entry.request.chunk.waited_us = (time.monotonic_ns() - entry.ready_ns) // 1000
        return entry.request

    def rewind(self) -> None:
        """Judged chunks only refill the gateway's history, so they are joined to go faster."""
        judged = []
        while self._sent and self._judged and _all_before(self._sent[0], self._judged):
            judged.append(self._sent.popleft())
        blocks = (block for entry in judged for block in entry.request.chunk.blocks)
        joined = [*map(_entry, joined_chunks(blocks))]
        self._bytes += sum(entry.size for entry in joined) - sum(entry.size for entry in judged)
        self._sent, self._unsent = deque(), deque([*joined, *self._sent, *self._unsent])

    def acknowledge(self, ack: Ack) -> None:
        self.checkpoint = ack.checkpoint
        self._judged = {span.rate_hz: span.end for span in ack.needed}
        needed = {span.rate_hz: span.start for span in ack.needed}
        while self._sent and _all_before(self._sent[0], needed):
            self._bytes -= self._sent.popleft().size

    def shed(self, unsent_too: bool) -> None:
        """Drop the oldest samples until the rest fit. If they are missed, it is as a marked gap."""
        while self.is_full and len(self._sent) + len(self._unsent) > 1:
            if not (self._sent or unsent_too):
                return
            dropped = (self._sent or self._unsent).popleft()
            self._bytes -= dropped.size
            self._pass_on(dropped.request.chunk, (self._sent or self._unsent)[0].request.chunk)

    def _pass_on(self, dropped: Chunk, following: Chunk) -> None:
        """Context and events outlive their samples, unless the checkpoint has them already."""
        block = max(dropped.blocks, key=lambda block: block.rate_hz)
        if block.first_index < self._judged.get(block.rate_hz, 0):
            return
        if dropped.HasField("context") and not following.HasField("context"):
            following.context.CopyFrom(dropped.context)
        following.events.extend([e for e in dropped.events if e not in following.events])


def _entry(chunk: Chunk) -> _Entry:
    size, last_samples = ENTRY_BYTES, {}
    for block in chunk.blocks:
        length = len(block.samples)
        rows = length // (block.channel_count * SAMPLE_BYTES)
        last_samples[block.rate_hz] = block.first_index + max(0, rows - 1)
        size += length
    ready_ns = time.monotonic_ns() - 1000 * chunk.waited_us
    return _Entry(MonitorRequest(chunk=chunk), ready_ns, size, last_samples)


def _all_before(entry: _Entry, indexes: dict[float, int]) -> bool:
    return all(last < indexes[rate_hz] for rate_hz, last in entry.last_samples.items())
