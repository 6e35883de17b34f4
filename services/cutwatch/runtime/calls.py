"""One job for one service, from its submission to its result."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, Protocol

from cutwatch.runtime.batches import answer
from cutwatch.runtime.catalog import Handler, Service
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import Plant
from cutwatch.v1 import decision_pb2 as pb


class Call:
    """Awaiting `done` never raises. Afterwards there is either a `result` or a `failure`."""

    def __init__(
        self,
        service: Service,
        machine: str,
        job: Any,
        *,
        weight: int = 1,
        urgent: bool = False,
        timeout_s: float | None = None,
        replica_wait_s: float = 0,
    ) -> None:
        """`weight` is the job's share of a batch, in hops. Urgent jobs go ahead of the others."""
        loop = asyncio.get_running_loop()
        self.service, self.machine, self.job = service, machine, job
        self.weight, self.urgent, self.replica_wait_s = weight, urgent, replica_wait_s
        self.done: asyncio.Future[None] = loop.create_future()
        self.result: Any = None
        self.failure: pb.Reason | None = None
        self.attempts = 0
        self.replica = ""
        self.submitted_ns = time.monotonic_ns()
        self.sent_ns = self.ended_ns = self.compute_us = self.batch_size = 0
        self._timer = None if timeout_s is None else loop.call_later(timeout_s, self._expire)

    def settle(self, result: Any, compute_us: int, batch_size: int) -> None:
        if result.error:
            self.fail(pb.REASON_CODE_SERVICE_FAILED, f"failed: {result.error}")
        elif not self.done.done():
            self.result, self.compute_us, self.batch_size = result, compute_us, batch_size
            self._end()

    def fail(self, code: pb.ReasonCode.ValueType, text: str) -> None:
        if not self.done.done():
            self.failure = pb.Reason(code=code, text=f"{self.service.name} {text}")
            self._end()

    def _expire(self) -> None:
        self.fail(pb.REASON_CODE_LATE, "missed the deadline")

    def _end(self) -> None:
        self.ended_ns = time.monotonic_ns()
        self.job = None
        if self._timer:
            self._timer.cancel()
        self.done.set_result(None)


class Backend(Protocol):
    def submit(self, call: Call) -> None: ...


Backends = Mapping[Service, Backend]


class InProcess:
    """A service as a plain function, for judging recordings with the very code that serves."""

    def __init__(self, service: Service, plant: Plant) -> None:
        self._service, self._plant = service, plant
        self._handler: Handler | None = None

    def submit(self, call: Call) -> None:
        self._handler = self._handler or self._service.load_handler(self._plant, Runtime())
        call.sent_ns = time.monotonic_ns()
        response = answer(self._service, self._handler, [call.job])
        call.settle(response.results[0], response.compute_us, 1)
