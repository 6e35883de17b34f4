from collections.abc import Sequence

import numpy as np

from cutwatch.client.packing import pack
from cutwatch.runtime import limits
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.profile import Signals
from cutwatch.runtime.servicer import Servicer
from cutwatch.signal_ingest.ordering import BadBlockError, RateBuffer
from cutwatch.signal_ingest.sensors import Sensors
from cutwatch.v1.signal_ingest_pb2 import IngestJob, IngestResult, RateState
from cutwatch.v1.signal_pb2 import SampleBlock

# A long gap is given out piece by piece.
MAX_RESULT_HOPS = 1024
MAX_RESULT_BYTES = 8 * 2**20


class Ingester:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._sensors = [Sensors(group) for group in layout.groups]
        self._max_hops = max(1, min(MAX_RESULT_HOPS, MAX_RESULT_BYTES // layout.hop_bytes))
        self._skew_hops = layout.hops(limits.MAX_RATE_SKEW_S)

    def ingest(self, job: IngestJob) -> IngestResult:
        result = IngestResult()
        first_hop, groups = job.state.next_hop, self._layout.groups
        states = job.state.rates[:] or [RateState()] * len(groups)
        buffers = [RateBuffer(g, state, first_hop) for g, state in zip(groups, states, strict=True)]
        try:
            for block in job.blocks[:]:
                self._buffer_for(block, buffers).add(block)
        except BadBlockError as error:
            result.refusal.code, result.refusal.text = error.code, str(error)
        ready_hop = max(first_hop, self._ready_hop(buffers, job.finished))
        end_hop = min(ready_hop, first_hop + self._max_hops)
        result.more = end_hop < ready_hop
        result.state.next_hop = end_hop
        columns = job.columns[:]
        for buffer in buffers:
            count = len(buffer.group.channels)
            if end_hop > first_hop:
                self._give_out(result, buffer, first_hop, end_hop, columns[:count])
            del columns[:count]
            buffer.save(result.state.rates.add(), buffer.group.start(end_hop))
        return result

    def _buffer_for(self, block: SampleBlock, buffers: list[RateBuffer]) -> RateBuffer:
        group = self._layout.group_at(block.rate_hz)
        if group is None:
            rates = " and ".join(f"{group.rate_hz:g}" for group in self._layout.groups)
            raise BadBlockError(
                f"The block's rate is {block.rate_hz:g} Hz, but the profile's is {rates} Hz."
            )
        return buffers[group.index]

    def _ready_hop(self, buffers: list[RateBuffer], finished: bool) -> int:
        """Hops wait for every rate, but not forever: one dead source must not hide the rest."""
        if len(buffers) == 1:
            return buffers[0].group.hop_of(buffers[0].received)
        whole = min(buffer.group.hop_of(buffer.received) for buffer in buffers)
        # A slow channel's sample vouches for its own instant, not for the time that it will hold.
        leading = max(
            b.group.hop_of(b.received - (b.group is not self._layout.fastest)) for b in buffers
        )
        return max(whole, leading - (0 if finished else self._skew_hops))

    def _give_out(
        self, result: IngestResult, buffer: RateBuffer, first: int, end: int, columns: list[int]
    ) -> None:
        group = buffer.group
        sensors = self._sensors[group.index]
        raw, missing = buffer.rows(group.start(first), group.edge(end))
        samples = sensors.calibrate(raw[:, columns] if columns else raw)
        for place, reason in sensors.faults(samples, missing, group.starts(first, end)):
            result.faults.add(hop=first + place, reason=reason)
        result.samples.append(pack(samples[group.edge(first) - group.start(first) :]))


class IngestServicer(Servicer[Ingester]):
    def load(self, supply: Signals) -> Ingester:
        return Ingester(Layout(supply.channels, supply.hop_ms))

    @np.errstate(all="ignore")  # NaN and overflow are reported as faults
    def handle(self, jobs: Sequence[IngestJob]) -> list[IngestResult]:
        return [self.loaded[job.signals_key].ingest(job) for job in jobs]


SERVICER = IngestServicer
