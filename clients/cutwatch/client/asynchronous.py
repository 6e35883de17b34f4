"""The asyncio client."""

import asyncio
import math
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from datetime import datetime
from typing import Any, Self, TypedDict, Unpack

import grpc

from cutwatch.client.backlog import Backlog
from cutwatch.client.channels import Channels, Proof
from cutwatch.client.chunking import Chunker, Signals
from cutwatch.client.connection import MAX_UNREAD, Connection
from cutwatch.client.errors import MisuseError
from cutwatch.client.floor import Floor
from cutwatch.client.gathering import Gatherer
from cutwatch.client.outputs import Decision, Output, typed
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.signal_pb2 import (
    Channel,
    Chunk,
    Context,
    MachineEvent,
    SensorRemounted,
    ToolReplaced,
)

DEFAULT_ADDRESS = "127.0.0.1:50051"
BUFFER_BYTES = 64 * 2**20
RETRY_FOR_S = 600
ANSWER_S = 60
# Transport buffers hide megabytes, so a sender is paced by the decisions that come back.
MAX_AHEAD_S = 30


class StreamOptions(TypedDict, total=False):
    replay: bool
    """A recording, not a running machine: no deadline, and no effect on the machine."""
    channels: Sequence[str]
    """The names of your columns, where their order is not the profile's."""
    rate_hz: float
    """Your sample rate, to have it checked against the profile's."""
    duration_s: float
    """A recording's length, so that its last decision includes the wear of its last cut."""
    buffer_bytes: int
    """Samples kept for resending after a break."""
    retry_for_s: float
    """How long a break may last before the stream fails."""


class SendOptions(TypedDict, total=False):
    context: Context
    """What the control knows, from these samples on."""
    time: datetime
    """When the first sample was taken. Without it, the stream's clock runs on."""
    traceparent: str
    """A W3C trace context for the windows of these samples to continue."""


class AsyncStream:
    """Made by `AsyncClient.stream`. One task may send while another reads."""

    def __init__(self, connection: Connection, backlog: Backlog, opened: pb.Opened, live: bool):
        self._connection, self._backlog, self._live = connection, backlog, live
        self._chunker = Chunker(opened)
        self._gatherer = Gatherer(opened)
        self._context: Context | None = None
        self.channels: list[Channel] = list(opened.channels)
        self.hop_s, self.first_hop = opened.hop_ms / 1000, opened.first_hop
        self.opened = opened

    @property
    def is_connected(self) -> bool:
        return self._connection.connected

    async def send(self, signals: Signals, **options: Unpack[SendOptions]) -> None:
        """Queue samples of any length. Waits only while the gateway is far behind.

        If it is cancelled, a first part of the samples may have been queued.
        """
        _check_options(options, SendOptions.__optional_keys__)
        blocks = self._chunker.arrange(signals)
        await self._wait_for_room()
        chunks = self._chunker.chunks(blocks)
        first = next(chunks, None) or self._chunker.marker()
        context = options.get("context")
        if context is not None and context != self._context:
            self._context = Context.FromString(context.SerializeToString())
            first.context.CopyFrom(context)
        if "time" in options:
            fastest = max(first.blocks, key=lambda block: block.rate_hz)
            fastest.first_time_ns = round(options["time"].timestamp() * 1e6) * 1000
        chunk: Chunk | None = first
        while chunk is not None:
            chunk.traceparent = options.get("traceparent", "")
            self._queue(self._gatherer.add(chunk))
            if (chunk := next(chunks, None)) is not None:
                await self._wait_for_room()

    def put(self, chunk: Chunk) -> None:
        """In place of `send`, for a caller that numbers its own samples and can never wait."""
        self._backlog.add(chunk)
        self._backlog.shed(unsent_too=True)
        self._connection.notify()

    def skip(self, seconds: float) -> None:
        """Say that samples were lost here. Their hops are reported as a gap."""
        self._chunker.skip(seconds)

    async def tool_replaced(self, tool: str | None = None) -> None:
        """Start the wear of a tool again; by default, the one in the latest context."""
        replaced = ToolReplaced(tool=tool or (self._context or Context()).tool)
        await self._report(MachineEvent(tool_replaced=replaced))

    async def sensor_remounted(self, channel: str = "") -> None:
        """Start the count of false alarms again."""
        await self._report(MachineEvent(sensor_remounted=SensorRemounted(channel=channel)))

    async def _report(self, event: MachineEvent) -> None:
        await self._wait_for_room()
        chunk = self._chunker.marker()
        chunk.events.append(event)
        self._queue(self._gatherer.add(chunk))

    def finish(self) -> None:
        """Send no more. The outputs end once the gateway has judged what it has."""
        self._queue(self._gatherer.flush())
        self._connection.finishing = True
        self._connection.notify()

    def poll(self) -> list[Output]:
        """The outputs that have come, without waiting. Once they are read, a failure is raised."""
        connection = self._connection
        outputs = list(connection.unread)
        connection.unread.clear()
        connection.notify()
        if not outputs:
            self._raise_failure()
        return outputs

    async def receive(self) -> Output | None:
        """The next output, or None after the last. Cancelling it loses nothing."""
        connection = self._connection
        await connection.until(lambda: connection.unread)
        if not connection.unread:
            self._raise_failure()
            return None
        if len(connection.unread) >= MAX_UNREAD:
            connection.notify()
        return connection.unread.popleft()

    async def outputs(self) -> AsyncIterator[Output]:
        """Decisions, cut reports, alarms and warnings, until the stream has finished."""
        while output := await self.receive():
            yield output

    async def decisions(self) -> AsyncIterator[Decision]:
        """As `outputs`, but drops all else."""
        async for output in self.outputs():
            if isinstance(output, Decision):
                yield output

    def _raise_failure(self) -> None:
        if self._connection.error:
            self._connection.error_raised = True
            raise self._connection.error

    def _queue(self, chunks: list[Chunk]) -> None:
        for chunk in chunks:
            self._backlog.add(chunk)
            self._shed()
            self._connection.notify()

    def _shed(self) -> None:
        # A machine cannot be paused, so while the gateway is away its oldest samples give way.
        self._backlog.shed(unsent_too=self._live and not self._connection.connected)

    def _has_room(self) -> bool:
        backlog, connection = self._backlog, self._connection
        if self._live and not connection.connected:
            return True
        self._shed()
        crowded = backlog.is_full and backlog.has_unsent
        return not crowded and backlog.newest_s - connection.judged_s <= MAX_AHEAD_S

    async def _wait_for_room(self) -> None:
        connection = self._connection
        await asyncio.sleep(0)  # a tight loop of sends must let the connection work
        await connection.until(lambda: self._has_room() or len(connection.unread) >= MAX_UNREAD)
        self._raise_failure()
        if connection.finishing or connection.ended:
            raise MisuseError("The stream is finished; open a new one.")
        if len(connection.unread) >= MAX_UNREAD:
            raise MisuseError(f"{MAX_UNREAD} outputs are unread; read them between sends.")


class AsyncClient(Floor):
    """A connection to a gateway, for any number of streams."""

    def __init__(self, address: str = DEFAULT_ADDRESS, credentials: Proof = None) -> None:
        super().__init__(self._call_floor)
        self._channels = Channels(address, credentials)

    async def _call_floor(self, method: str, request: Any) -> Any:
        with self._errors():
            return await getattr(self._channels.floor_stub(), method)(request, timeout=ANSWER_S)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channels.close()

    @asynccontextmanager
    async def stream(
        self, machine: str, **options: Unpack[StreamOptions]
    ) -> AsyncIterator[AsyncStream]:
        """Leaving the block finishes the stream and waits for its end; an exception drops it."""
        _check_options(options, StreamOptions.__optional_keys__)
        live = not options.get("replay", False)
        opening = pb.Open(
            machine=machine,
            stream_id=uuid.uuid4().hex[:16],
            mode=pb.STREAM_MODE_LIVE if live else pb.STREAM_MODE_REPLAY,
            channels=[Channel(name=name) for name in options.get("channels", ())],
            duration_s=options.get("duration_s", 0),
        )
        backlog = Backlog(options.get("buffer_bytes", BUFFER_BYTES))
        retry_for_s = options.get("retry_for_s", RETRY_FOR_S)
        connection = Connection(self._channels, opening, backlog, retry_for_s)
        task = asyncio.create_task(connection.run())
        try:
            await connection.until(lambda: connection.opened)
            if connection.opened is None:
                raise connection.error or MisuseError("The client is closed.")
            _check_rate(connection.opened, options.get("rate_hz"))
            stream = AsyncStream(connection, backlog, connection.opened, live)
            yield stream
            connection.closing = True
            stream.finish()
            await task
            if connection.error and not connection.error_raised:
                raise connection.error
        finally:
            task.cancel()

    async def subscribe(self, machine: str) -> AsyncGenerator[Output]:
        """A live machine's outputs from now on. It does not reconnect, so no gap goes unseen."""
        async with aclosing(self.follow(machine)) as responses:
            async for response in responses:
                for message in response.outputs:
                    if output := typed(message):
                        yield output

    async def follow(
        self, machine: str, with_samples: bool = False
    ) -> AsyncGenerator[pb.SubscribeResponse]:
        """As `subscribe`, but the protobuf responses, which can also carry the samples."""
        request = pb.SubscribeRequest(machine=machine, with_samples=with_samples)
        call: Any = self._channels.stub().Subscribe(request)
        try:
            with self._errors():
                async for response in call:
                    yield response
        finally:
            call.cancel()

    async def machines(self) -> list[pb.Machine]:
        """The machines that this client may use, with their channels."""
        with self._errors():
            response = await self._channels.stub().ListMachines(pb.ListMachinesRequest())
        return list(response.machines)

    async def status(self) -> pb.GetStatusResponse:
        """What the gateway is serving, and with which replicas."""
        with self._errors():
            status: pb.GetStatusResponse = await self._channels.stub().GetStatus(
                pb.GetStatusRequest()
            )
        return status

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.aio.AioRpcError as error:
            raise self._channels.explain(error) from None


def _check_options(given: Iterable[str], known: frozenset[str]) -> None:
    if unknown := set(given) - known:
        raise TypeError(f"unexpected keyword argument: {', '.join(unknown)}")


def _check_rate(opened: pb.Opened, rate_hz: float | None) -> None:
    for channel in opened.channels:
        if rate_hz is not None and not math.isclose(rate_hz, channel.rate_hz, rel_tol=1e-6):
            raise MisuseError(
                f"The rate is {rate_hz:g} Hz, but profile {opened.profile} has "
                f"{channel.name} at {channel.rate_hz:g} Hz."
            )
