"""How patiently a stream calls the services. Here is where live and replay differ."""

from typing import Any

import grpc

from cutwatch.gateway.errors import StreamError
from cutwatch.runtime.calls import Backends, Call
from cutwatch.runtime.catalog import FEATURES, WEAR, Service
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.feature_extraction_pb2 import ExtractJob
from cutwatch.v1.tool_wear_classifier_pb2 import JudgeWearJob

MAX_US = 2**32 - 1
BYTES_PER_WEIGHT = 2**17


class Caller:
    def __init__(self, backends: Backends, machine: str, live: bool) -> None:
        self._backends, self.machine = backends, machine
        self.live = live

    def patient(self) -> Caller:
        """One whose jobs wait behind all live ones."""
        return Caller(self._backends, self.machine, live=False)

    def submit(
        self,
        service: Service,
        job: Any,
        weight: int = 1,
        deadline_ns: int = 0,
        behind: bool = False,
    ) -> Call:
        """A deadline is for work that a live decision can go without. A replay has none."""
        call = Call(service, self.machine, job, weight, self.live, deadline_ns * self.live)
        call.behind = behind and self.live
        self._backends[service].submit(call)
        return call

    async def judge_wear(self, job: ExtractJob, version: str, calls: list[Call]) -> None:
        """Adds to `calls`, of which the last then has the verdict or the failure."""
        weight = 1 + sum(len(channel.samples) for channel in job.channels) // BYTES_PER_WEIGHT
        calls.append(features := self.submit(FEATURES, job, weight))
        await features.done
        if not features.failure:
            wear_job = JudgeWearJob(bundle_version=version, features=features.result.values)
            calls.append(self.submit(WEAR, wear_job))
            await calls[-1].done

    async def finish(self, *calls: Call) -> None:
        """A replay never goes without a service: it breaks, and its client resumes it."""
        for call in calls:
            await call.done
            if not self.live:
                require_replica(call)


def require_replica(call: Call) -> None:
    if call.failure and call.failure.code == pb.REASON_CODE_SERVICE_UNAVAILABLE:
        raise StreamError(f"{call.failure.text}.", grpc.StatusCode.UNAVAILABLE)


def add_stages(verdict: pb.Decision | pb.CutReport, calls: list[Call], origin_ns: int) -> None:
    for call in calls:
        if call.result is not None:
            stage = verdict.stages.add()  # and then its fields, which is faster than keywords
            stage.service, stage.batch_size = call.service.name, call.batch_size
            stage.start_us = min(MAX_US, (call.submitted_ns - origin_ns) // 1000)
            stage.queue_us = min(MAX_US, (call.sent_ns - call.submitted_ns) // 1000)
            stage.compute_us = call.compute_us
            stage.transit_us = max(0, (call.ended_ns - call.sent_ns) // 1000 - call.compute_us)
