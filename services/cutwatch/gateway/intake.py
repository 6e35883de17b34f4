"""From a stream's chunks, through signal-ingest, to hops in its history."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

import grpc

from cutwatch.client.packing import SAMPLE_BYTES
from cutwatch.gateway.caller import BYTES_PER_WEIGHT, Caller, require_replica
from cutwatch.gateway.errors import StreamError, check_label, suspension
from cutwatch.gateway.history import History
from cutwatch.gateway.timeline import Timeline
from cutwatch.runtime import limits
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import INGEST
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.signal_ingest_pb2 import IngestJob, IngestState
from cutwatch.v1.signal_pb2 import Chunk, SampleBlock

# When these are waiting, the gateway stops reading and gRPC slows the sender.
QUEUED_CHUNKS = 16
REPLAY_JOB_BYTES = 2**20
LATEST_TIME_NS = 2**62  # in the year 2116; leaves room to add a stream's length


@dataclass(slots=True)
class Arrival:
    chunk: Chunk
    arrived_ns: int


@dataclass(slots=True)
class Ingested:
    """Hops that one chunk made whole."""

    hops: range
    arrived_ns: int
    waited_ns: int
    traceparent: str
    call: Call


class Intake:
    def __init__(
        self,
        profile: LoadedProfile,
        columns: list[int],
        state: Checkpoint,
        history: History,
        timeline: Timeline,
        caller: Caller,
    ) -> None:
        self.signals_key, self._layout, self._columns = profile.signals_key, profile.layout, columns
        self._history, self._timeline, self._caller = history, timeline, caller
        self._resumed_hop = state.next_hop
        self._clock_set = state.origin_ns != 0
        self._state = IngestState(next_hop=history.first_hop)
        self._queue: asyncio.Queue[Arrival | StreamError | None] = asyncio.Queue(QUEUED_CHUNKS)
        self._expected = [0] * len(self._layout.groups)
        self._held: list[SampleBlock] = []
        self._held_bytes = 0

    async def read(self, chunks: AsyncIterator[Chunk]) -> None:
        """Runs by itself, so that a chunk's arrival is timed even while the stream is busy."""
        try:
            async for chunk in chunks:
                await self._queue.put(Arrival(chunk, time.monotonic_ns()))
        except StreamError as error:
            await self._queue.put(error)
        else:
            await self._queue.put(None)

    async def suspend_when(self, suspended: asyncio.Event) -> None:
        await suspended.wait()
        await self._queue.put(suspension())

    async def hops(self) -> AsyncIterator[Ingested]:
        """Every whole hop. Bad input raises only once the hops before it are out."""
        latest = Arrival(Chunk(), time.monotonic_ns())
        refusal = None
        due = False
        while (arrival := await self._queue.get()) is not None:
            try:
                if isinstance(arrival, StreamError):
                    raise arrival
                due |= self._hold(arrival.chunk)
            except StreamError as error:
                refusal = error
                break
            latest = arrival
            if due and not self._can_gather_more(arrival.chunk):
                due = False
                async for ingested in self._ingest(latest, finished=False):
                    yield ingested
        finished = not (refusal and refusal.is_resumable)
        async for ingested in self._ingest(latest, finished):
            yield ingested
        if refusal:
            raise refusal

    def _can_gather_more(self, chunk: Chunk) -> bool:
        fastest = self._layout.fastest
        is_resent = fastest.hop_of(self._expected[fastest.index]) < self._resumed_hop
        if (self._caller.live and not is_resent) or chunk.traceparent:
            return False
        return not self._queue.empty() and self._held_bytes < REPLAY_JOB_BYTES

    def _hold(self, chunk: Chunk) -> bool:
        """Keep a chunk's blocks. True if signal-ingest should see them now.

        A plain part of a hop waits for the rest, which saves small chunks a round trip each.
        """
        if not 0 < len(chunk.blocks) <= limits.MAX_CHANNELS:
            raise StreamError(f"A chunk must have from 1 to {limits.MAX_CHANNELS} blocks.")
        check_label("traceparent", chunk.traceparent)
        blocks = chunk.blocks[:]
        fastest = blocks[0]
        if len(blocks) > 1:
            blocks.sort(key=lambda block: block.first_index)
            fastest = max(blocks, key=lambda block: block.rate_hz)
        if (
            fastest.first_time_ns
            or chunk.events
            or chunk.HasField("context")
            or not self._clock_set
        ):
            self._mark(chunk, fastest)
        due = False
        for block in blocks:
            size = len(block.samples)
            group = self._layout.group_at(block.rate_hz)
            if group is None or block.channel_count != len(group.channels):
                due = True
            elif size:
                rows, rest = divmod(size, block.channel_count * SAMPLE_BYTES)
                end, expected = block.first_index + rows, self._expected[group.index]
                completes = group.hop_of(end) > self._history.end_hop
                due |= completes or block.first_index != expected or rest > 0
                self._expected[group.index] = max(expected, end)
            else:
                continue
            self._held.append(block)
            self._held_bytes += size
        return due

    def _mark(self, chunk: Chunk, block: SampleBlock) -> None:
        group = self._layout.group_at(block.rate_hz)
        if group is None:
            return
        index, expected = block.first_index, self._expected[group.index]
        if not block.samples:
            index = min(index, max(expected, group.edge(self._resumed_hop)))
        elif index < expected:
            return  # a repeat, whose events have been taken already
        hop = group.hop_of(index)
        if hop < self._resumed_hop:
            return  # resent, and already part of the checkpoint
        if not 0 <= block.first_time_ns < LATEST_TIME_NS:
            raise StreamError("A block's first_time_ns must be Unix time in nanoseconds, or 0.")
        origin_ns = None
        if block.first_time_ns:
            origin_ns = block.first_time_ns - round(block.first_index / group.rate_hz * 1e9)
        elif not self._clock_set:
            end = index + len(block.samples) // (len(group.channels) * SAMPLE_BYTES)
            origin_ns = time.time_ns() - _waited_ns(chunk) - round(end / group.rate_hz * 1e9)
        # The first reading also dates the gap before it, if there is one.
        if not self._clock_set:
            self._timeline.add(self._history.end_hop, Chunk(), origin_ns)
            self._clock_set = True
        self._timeline.add(max(hop, self._history.end_hop), chunk, origin_ns)

    async def _ingest(self, arrival: Arrival, finished: bool) -> AsyncIterator[Ingested]:
        refusal = None
        more = True
        while more:
            job = IngestJob(signals_key=self.signals_key, columns=self._columns, finished=finished)
            job.state.CopyFrom(self._state)
            for block in self._held:
                job.blocks.add().CopyFrom(block)
            weight, behind = 1 + self._held_bytes // BYTES_PER_WEIGHT, not self._queue.empty()
            call = self._caller.submit(INGEST, job, weight, behind=behind)
            self._held, self._held_bytes = [], 0
            await call.done
            require_replica(call)
            if call.failure:
                raise StreamError(f"{call.failure.text}.", grpc.StatusCode.INTERNAL)
            result = call.result
            hops = range(self._history.end_hop, result.state.next_hop)
            self._state = IngestState()  # a copy, which does not keep the batch alive
            self._state.CopyFrom(result.state)
            self._history.add(result)
            if result.HasField("refusal"):
                refusal = StreamError(result.refusal.text, grpc.StatusCode[result.refusal.code])
            more = result.more
            if hops:
                chunk = arrival.chunk
                yield Ingested(hops, arrival.arrived_ns, _waited_ns(chunk), chunk.traceparent, call)
        if refusal:
            raise refusal


def _waited_ns(chunk: Chunk) -> int:
    return 1000 * min(chunk.waited_us, limits.MAX_GAP_S * 10**6)
