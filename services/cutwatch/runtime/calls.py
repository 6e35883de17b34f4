"""One job for one service, from its submission to its result."""

import asyncio
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

from cutwatch.runtime.batches import answer
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.servicer import Servicer
from cutwatch.v1 import decision_pb2 as pb


class Call:
    """Awaiting `done` never raises. Afterwards there is either a `result` or a `failure`."""

    # Several are made for each decision, so what most never set is left to the class.
    result: Any = None
    failure: pb.Reason | None = None
    replica = ""
    attempts = sent_ns = ended_ns = compute_us = batch_size = 0
    behind = False
    """Its stream has more waiting, so it must not be held for a fuller batch."""
    leads_batch = False
    """Of the answered jobs in its batch, it waited longest."""

    def __init__(
        self, service: Service, machine: str, job: Any, weight: int, urgent: bool, deadline_ns: int
    ) -> None:
        """`weight` is the job's share of a batch, in hops. Urgent jobs go ahead of the others.

        One with no deadline, which is 0, also waits a while for a replica to come up.
        """
        self.service, self.machine, self.job = service, machine, job
        self.weight, self.urgent, self.deadline_ns = weight, urgent, deadline_ns
        self.done: asyncio.Future[None] = asyncio.Future()
        self.submitted_ns = time.monotonic_ns()

    def settle(self, result: Any, compute_us: int, batch_size: int, now_ns: int) -> None:
        if result.error:
            self.fail(pb.REASON_CODE_SERVICE_FAILED, f"failed: {result.error}")
        elif not self.done.done():
            self.result, self.compute_us, self.batch_size = result, compute_us, batch_size
            self.ended_ns, self.job = now_ns, None
            self.done.set_result(None)

    def fail(self, code: pb.ReasonCode.ValueType, text: str) -> None:
        if not self.done.done():
            self.failure = pb.Reason(code=code, text=f"{self.service.name} {text}")
            self.ended_ns, self.job = time.monotonic_ns(), None
            self.done.set_result(None)


class Backend(Protocol):
    def submit(self, call: Call) -> None: ...


Backends = Mapping[Service, Backend]


class InProcess:
    """A service as a plain function, for judging recordings with the very code that serves."""

    def __init__(self, service: Service, profile: LoadedProfile, runtime: Runtime) -> None:
        self._service, self._profile, self._runtime = service, profile, runtime

    @cached_property
    def _servicer(self) -> Servicer[Any]:
        servicer = self._service.servicer(self._runtime)
        for key, supply in self._service.supplies([self._profile]).items():
            servicer.loaded[key] = servicer.load(supply)
        return servicer

    def submit(self, call: Call) -> None:
        handler, call.sent_ns = self._servicer.handle, time.monotonic_ns()
        response = answer(self._service, handler, [call.job])
        call.settle(response.results[0], response.compute_us, 1, time.monotonic_ns())
