"""Keeps one stream going across breaks, and lets each output through once."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import grpc

from cutwatch.client.backlog import Backlog
from cutwatch.client.channels import Channels
from cutwatch.client.errors import CutwatchError, UnreachableError
from cutwatch.client.outputs import Decision, Notice, Output, typed
from cutwatch.v1.gateway_pb2 import MonitorRequest, MonitorResponse, Open, Opened

CONNECT_WAIT_S = 5
RETRY_PAUSE_S = 0.1
MAX_UNREAD = 100_000  # over two hours of decisions
REMEMBERED_KEYS = 4096


class Connection:
    def __init__(
        self, channels: Channels, opening: Open, backlog: Backlog, retry_for_s: float
    ) -> None:
        self._channels, self._opening = channels, opening
        self._backlog, self._retry_for_s = backlog, retry_for_s
        self._changed = asyncio.Event()
        self._next_hop = 0
        self._seen: deque[tuple[str, int]] = deque(maxlen=REMEMBERED_KEYS)
        self._broken_since: float | None = None
        self.opened: Opened | None = None
        self.unread: deque[Output] = deque()
        self.connected = self.finishing = self.closing = self.ended = False
        self.error: Exception | None = None
        self.error_raised = False

    @property
    def judged_s(self) -> float:
        """How far the gateway has come, or must come before it can say anything."""
        if self.opened is None:
            return 0
        return max(self._next_hop, self.opened.first_hop) * self.opened.hop_ms / 1000

    def notify(self) -> None:
        self._changed.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, or for the stream's end."""
        while not (self.ended or condition()):
            self._changed.clear()
            await self._changed.wait()

    async def run(self) -> None:
        try:
            while error := await self._call():
                if not isinstance(error, UnreachableError) or self._out_of_patience():
                    raise error
                await asyncio.sleep(RETRY_PAUSE_S)
        except Exception as error:
            self.error = error
        finally:
            self.ended = True
            self.notify()

    def _out_of_patience(self) -> bool:
        self._broken_since = self._broken_since or time.monotonic()
        patience_s = self._retry_for_s if self.opened else CONNECT_WAIT_S
        return time.monotonic() - self._broken_since >= patience_s

    async def _call(self) -> CutwatchError | None:
        call = self._channels.stub().Monitor()
        writer = asyncio.create_task(self._write(call))
        try:
            while (response := await call.read()) is not grpc.aio.EOF:
                self._receive(response)
                await self.until(lambda: self.closing or len(self.unread) < MAX_UNREAD)
        except grpc.aio.AioRpcError as error:
            return self._channels.explain(error)
        finally:
            writer.cancel()
            call.cancel()
            self.connected = False
            self._backlog.rewind()
            self.notify()
        return None

    async def _write(self, call: Any) -> None:
        self._opening.checkpoint = self._backlog.checkpoint
        # When a write fails, the reader learns why.
        with contextlib.suppress(grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError):
            await call.write(MonitorRequest(open=self._opening))
            await self.until(lambda: self.connected)
            while True:
                await self.until(lambda: self._backlog.has_unsent or self.finishing)
                if not self._backlog.has_unsent:
                    break
                await call.write(self._backlog.take_unsent())
                self.notify()
            await call.done_writing()

    def _receive(self, response: MonitorResponse) -> None:
        if response.HasField("opened"):
            self.opened, self.connected = response.opened, True
            # The profile may have changed by the time that we resume, but our columns have not.
            del self._opening.channels[:]
            self._opening.channels.extend(response.opened.channels)
        # A gateway that takes the stream, and then breaks it again, has not come back.
        if response.outputs or not self._backlog.has_unsent:
            self._broken_since = None
        for message in response.outputs:
            if (output := typed(message)) and self._is_new(output):
                self.unread.append(output)
        if response.HasField("ack"):
            self._backlog.acknowledge(response.ack)
        self.notify()

    def _is_new(self, output: Output) -> bool:
        if isinstance(output, Decision):
            is_new = output.hop >= self._next_hop
            self._next_hop = max(self._next_hop, output.hop + 1)
            return is_new
        if isinstance(output, Notice):
            key = (output.alarm_id, output.message.revision)
        else:
            key = (output.cut_id, output.message.block)
        if key in self._seen:
            return False
        self._seen.append(key)
        return True
