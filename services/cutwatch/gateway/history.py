"""A stream's recent calibrated samples, and their faults."""

import math
from collections.abc import Collection

import numpy as np

from cutwatch.client.packing import Samples, pack, unpack
from cutwatch.runtime.layout import Layout, RateGroup
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.signal_ingest_pb2 import IngestResult
from cutwatch.v1.signal_pb2 import SampleBlock

# A buffer is used again, since new memory is slow to touch, until it is this many times too large.
SLACK = 16


class _Rows:
    """The samples of one rate, addressed by their index in the stream."""

    def __init__(self, first_index: int, columns: int) -> None:
        self.keep_from = self._origin = self._end = first_index
        self._buffer = np.empty((0, columns), np.float32)

    def append(self, rows: Samples) -> None:
        if self._end + len(rows) - self._origin > len(self._buffer):
            kept = self.between(self.keep_from, self._end)
            needed = len(kept) + len(rows)
            if not needed <= 0.9 * len(self._buffer) <= SLACK * needed:
                self._buffer = np.empty((math.ceil(1.3 * needed), rows.shape[1]), np.float32)
            self._buffer[: len(kept)] = kept
            self._origin = self.keep_from
        self._end += len(rows)
        self._buffer[self._end - len(rows) - self._origin : self._end - self._origin] = rows

    def between(self, start: int, end: int) -> Samples:
        if start < self.keep_from or end > self._end:
            raise IndexError(f"samples {start} to {end} are not held")
        return self._buffer[start - self._origin : end - self._origin]


class History:
    def __init__(self, layout: Layout, first_hop: int) -> None:
        self._groups = layout.groups
        self._rows = [_Rows(group.edge(first_hop), len(group.channels)) for group in self._groups]
        self._faults: dict[int, list[pb.Reason]] = {}
        self.first_hop = self.end_hop = first_hop

    def add(self, result: IngestResult) -> None:
        self.end_hop = result.state.next_hop
        for group, rows, data in zip(self._groups, self._rows, result.samples[:], strict=False):
            rows.append(unpack(data, len(group.channels)))
        for fault in result.faults[:]:
            # A copy, since a part of a message keeps the whole batch in memory.
            reason = pb.Reason()
            reason.CopyFrom(fault.reason)
            self._faults.setdefault(fault.hop, []).append(reason)

    @property
    def has_faults(self) -> bool:
        return bool(self._faults)

    def samples(self, group: RateGroup, start: int, end: int) -> Samples:
        return self._rows[group.index].between(start, end)

    def blocks(self, hops: range) -> list[SampleBlock]:
        return [
            SampleBlock(
                rate_hz=group.rate_hz,
                first_index=group.edge(hops.start),
                channel_count=len(group.channels),
                samples=pack(self.samples(group, group.edge(hops.start), group.edge(hops.stop))),
            )
            for group in self._groups
        ]

    def faults(
        self, first_hop: int, end_hop: int, channels: Collection[str] | None = None
    ) -> list[pb.Reason]:
        if not self._faults:
            return []
        return [
            reason
            for hop in range(first_hop, end_hop)
            for reason in self._faults.get(hop, ())
            if channels is None or reason.channel in channels
        ]

    def forget_before(self, hop: int) -> None:
        if hop <= self.first_hop:
            return
        for old in range(self.first_hop, hop):
            self._faults.pop(old, None)
        self.first_hop = hop
        for group, rows in zip(self._groups, self._rows, strict=True):
            rows.keep_from = group.edge(hop)
