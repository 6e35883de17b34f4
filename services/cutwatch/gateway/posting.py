"""A live stream that the gateway holds open for a client that can make only unary calls."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import grpc

from cutwatch.client.chunking import Chunker
from cutwatch.client.hops import HopGrid
from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.visits import Visit
from cutwatch.runtime import limits
from cutwatch.v1 import decision_pb2
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.signal_pb2 import Chunk

IDLE_S = 10
# With no index, a longer wait between calls may hide samples that were lost.
UNCOUNTED_IDLE_S = 1
KEPT_OUTPUTS = 4096


class Post:
    def __init__(self, visit: Visit) -> None:
        self.visit, self._is_open = visit, True
        self._chunks: asyncio.Queue[Chunk | None] = asyncio.Queue()
        self._outputs: deque[decision_pb2.Output] = deque(maxlen=KEPT_OUTPUTS)
        self._changed = asyncio.Event()
        self._opened = pb.Opened()
        self._error: BaseException | None = None
        self._has_ended = False
        self._decided_hops = 0
        self._next_index: int | None = None
        self._latest = (pb.SendChunkRequest(), pb.SendChunkResponse())
        self._idle_at_s = time.monotonic() + IDLE_S

    async def chunks(self) -> AsyncIterator[Chunk]:
        while self._is_open or not self._chunks.empty():
            try:
                async with asyncio.timeout(self._idle_at_s - time.monotonic()):
                    chunk = await self._chunks.get()
            except TimeoutError:
                self._is_open &= time.monotonic() < self._idle_at_s
            else:
                self._changed.set()
                if chunk is not None:
                    yield chunk

    async def hear(self, response: pb.MonitorResponse) -> None:
        if response.HasField("opened"):
            self._opened, self._chunker = response.opened, Chunker(response.opened)
            self._grids = [HopGrid(hz, self._opened.hop_ms) for hz in self._chunker.next_index]
            self._fastest_hz = max(self._chunker.next_index)
        for output in response.outputs:
            self._outputs.append(output)
            if output.HasField("decision"):
                self._decided_hops = output.decision.hop + 1
        self._changed.set()

    def start(self, stream: Coroutine[Any, Any, None]) -> None:
        self._stream = asyncio.create_task(stream)
        self._stream.add_done_callback(self._end)
        self._closer = asyncio.create_task(self._close_when_suspended())

    async def _close_when_suspended(self) -> None:
        """No one holds samples to resume it with."""
        await self.visit.suspended.wait()
        await self.close()

    def _end(self, stream: asyncio.Task[None]) -> None:
        self._is_open, self._has_ended = False, True
        self._closer.cancel()
        self._outputs.clear()
        self._latest = (pb.SendChunkRequest(), pb.SendChunkResponse())
        self._error = None if stream.cancelled() else stream.exception()
        self._changed.set()

    async def close(self) -> None:
        """Lets the open cut get its report."""
        self._is_open = False
        self._chunks.put_nowait(None)
        await self._until(lambda: False)

    def takes(self, request: pb.SendChunkRequest) -> bool:
        """An index that goes back, or leaps too far, is of a sender that has started again."""
        if not self._is_open or self._next_index is None or self._is_repeat(request):
            return self._is_open
        return 0 <= self._lost_before(request) <= limits.MAX_GAP_S * self._fastest_hz

    def _lost_before(self, request: pb.SendChunkRequest) -> int:
        if self._next_index is None or not request.HasField("first_index"):
            return 0
        return request.first_index - self._next_index

    def _is_repeat(self, request: pb.SendChunkRequest) -> bool:
        return request.HasField("first_index") and request == self._latest[0]

    async def send(self, request: pb.SendChunkRequest) -> pb.SendChunkResponse:
        """Returns once the hops that the request makes whole are decided."""
        await self._until(lambda: bool(self._opened.channels))
        self._raise_if_ended()
        if not self._is_repeat(request):
            self._queue(request)
            self._latest = (request, pb.SendChunkResponse())
        whole_hops = min(
            grid.hop_of(self._chunker.next_index[grid.rate_hz]) for grid in self._grids
        )
        await self._until(lambda: whole_hops <= max(self._decided_hops, self._opened.first_hop))
        await self._until(self._chunks.empty)  # also slows a sender that leaves a rate out
        self._raise_if_ended()
        response = self._latest[1]
        response.outputs.extend(self._outputs)
        self._outputs.clear()
        return response

    def _queue(self, request: pb.SendChunkRequest) -> None:
        signals = {name: values.values[:] for name, values in request.channels.items()}
        blocks, rate_hz = self._chunker.arrange(signals), self._fastest_hz
        if rows := len(blocks.get(rate_hz, ())):
            self._chunker.skip(self._lost_before(request) / rate_hz)
        chunks = list(self._chunker.chunks(blocks)) or [self._chunker.marker()]
        chunks[0].events.extend(request.events)
        if request.HasField("context"):
            chunks[0].context.CopyFrom(request.context)
        for chunk in chunks:
            self._chunks.put_nowait(chunk)
        if rows:
            is_counted = request.HasField("first_index")
            self._next_index = request.first_index + rows if is_counted else None
            idle_s = IDLE_S if is_counted else UNCOUNTED_IDLE_S
            self._idle_at_s = time.monotonic() + rows / rate_hz + idle_s

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self._has_ended or condition()):
            self._changed.clear()
            await self._changed.wait()

    def _raise_if_ended(self) -> None:
        if self._has_ended:
            text = "The machine's stream has just ended; send the chunk again."
            raise self._error or StreamError(text, grpc.StatusCode.UNAVAILABLE)
