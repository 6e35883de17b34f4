"""How patiently a stream calls the services. Here is where live and replay differ."""

import time
from typing import Any

import grpc

from cutwatch.gateway.errors import StreamError
from cutwatch.runtime.calls import Backends, Call
from cutwatch.runtime.catalog import Service
from cutwatch.v1 import decision_pb2 as pb

# Long enough for `up` or Kubernetes to restart a service.
REPLICA_WAIT_S = 8
BYTES_PER_WEIGHT = 2**17


class Caller:
    def __init__(self, backends: Backends, machine: str, live: bool) -> None:
        self._backends, self.machine = backends, machine
        self.live = live

    def by_deadline(self, service: Service, job: Any, hops: int, deadline_ns: int) -> Call:
        """For work that a live decision can go without."""
        if not self.live:
            return self.patiently(service, job, hops)
        timeout_s = (deadline_ns - time.monotonic_ns()) / 1e9
        return self._submit(
            Call(service, self.machine, job, weight=hops, urgent=True, timeout_s=timeout_s)
        )

    def patiently(self, service: Service, job: Any, weight: int = 1) -> Call:
        return self._submit(
            Call(
                service,
                self.machine,
                job,
                weight=weight,
                urgent=self.live,
                replica_wait_s=REPLICA_WAIT_S,
            )
        )

    def _submit(self, call: Call) -> Call:
        self._backends[call.service].submit(call)
        return call

    async def finish(self, call: Call) -> None:
        """A replay never goes without a service: it breaks, and its client resumes it."""
        await call.done
        if not self.live:
            require_replica(call)


def require_replica(call: Call) -> None:
    if call.failure and call.failure.code == pb.REASON_CODE_SERVICE_UNAVAILABLE:
        raise StreamError(f"{call.failure.text}.", grpc.StatusCode.UNAVAILABLE)


def add_stages(verdict: pb.Decision | pb.CutReport, calls: list[Call], origin_ns: int) -> None:
    for call in calls:
        if call.result is not None:
            verdict.stages.add(
                service=call.service.name,
                start_us=microseconds(call.submitted_ns - origin_ns),
                queue_us=microseconds(call.sent_ns - call.submitted_ns),
                transit_us=microseconds(call.ended_ns - call.sent_ns - 1000 * call.compute_us),
                compute_us=call.compute_us,
                batch_size=call.batch_size,
            )


def microseconds(duration_ns: int) -> int:
    return min(max(0, duration_ns // 1000), 2**32 - 1)
