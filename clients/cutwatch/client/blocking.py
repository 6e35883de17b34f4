"""The blocking client: the asyncio one, run in a thread of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, Self, Unpack

from cutwatch.client.asynchronous import (
    DEFAULT_ADDRESS,
    AsyncClient,
    AsyncStream,
    SendOptions,
    StreamOptions,
)
from cutwatch.client.channels import Proof
from cutwatch.client.chunking import Signals
from cutwatch.client.outputs import Decision, Output

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since gRPC wakes every loop that it has ever run on."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="cutwatch", daemon=True).start()
        return _loop


def _wait[T](awaitable: Awaitable[T]) -> T:
    async def run() -> T:
        return await awaitable

    future = asyncio.run_coroutine_threadsafe(run(), _shared_loop())
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


def _call[T](function: Callable[[], T]) -> T:
    async def run() -> T:
        return function()

    return _wait(run())


def _blocking[**P, T](
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(method)
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _wait(method(self._client, *args, **kwargs))

    return call


class Stream:
    """See `AsyncStream` for each method. One thread may send while another reads."""

    def __init__(self, stream: AsyncStream) -> None:
        self._stream = stream
        self.channels, self.hop_s = stream.channels, stream.hop_s

    def send(self, signals: Signals, **options: Unpack[SendOptions]) -> None:
        _wait(self._stream.send(signals, **options))

    def skip(self, seconds: float) -> None:
        _call(lambda: self._stream.skip(seconds))

    def tool_replaced(self, tool: str | None = None) -> None:
        _wait(self._stream.tool_replaced(tool))

    def sensor_remounted(self, channel: str = "") -> None:
        _wait(self._stream.sensor_remounted(channel))

    def finish(self) -> None:
        _call(self._stream.finish)

    def poll(self) -> list[Output]:
        return _call(self._stream.poll)

    def receive(self) -> Output | None:
        return _wait(self._stream.receive())

    def outputs(self) -> Iterator[Output]:
        return iter(self.receive, None)

    def decisions(self) -> Iterator[Decision]:
        return (output for output in self.outputs() if isinstance(output, Decision))


class Client:
    """See `AsyncClient` for each method."""

    def __init__(self, address: str = DEFAULT_ADDRESS, credentials: Proof = None) -> None:
        self._client = _call(lambda: AsyncClient(address, credentials))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _wait(self._client.close())

    @contextmanager
    def stream(self, machine: str, **options: Unpack[StreamOptions]) -> Iterator[Stream]:
        manager = self._client.stream(machine, **options)
        stream = _wait(manager.__aenter__())
        try:
            yield Stream(stream)
        except BaseException:
            # Not the exception itself: a KeyboardInterrupt would stop the shared loop.
            _wait(manager.__aexit__(InterruptedError, InterruptedError(), None))
            raise
        _wait(manager.__aexit__(None, None, None))

    def subscribe(self, machine: str) -> Iterator[Output]:
        outputs = self._client.subscribe(machine)
        while output := _wait(anext(outputs, None)):
            yield output

    machines = _blocking(AsyncClient.machines)
    status = _blocking(AsyncClient.status)
    states = _blocking(AsyncClient.states)
    state = _blocking(AsyncClient.state)
    acknowledge = _blocking(AsyncClient.acknowledge)
    shelve = _blocking(AsyncClient.shelve)
    arm = _blocking(AsyncClient.arm)
    disarm = _blocking(AsyncClient.disarm)
    tool_replaced = _blocking(AsyncClient.tool_replaced)
    sensor_remounted = _blocking(AsyncClient.sensor_remounted)
    label = _blocking(AsyncClient.label)
    alarms = _blocking(AsyncClient.alarms)
    cuts = _blocking(AsyncClient.cuts)
    actions = _blocking(AsyncClient.actions)
    recording = _blocking(AsyncClient.recording)
