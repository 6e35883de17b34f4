"""Judges a recording in this process, with the gateway's own pipeline and the services' code."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from cutwatch.client.chunking import Chunker
from cutwatch.client.packing import Samples
from cutwatch.gateway.observer import NoObserver
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.recordings.recording import Recording
from cutwatch.runtime.calls import InProcess
from cutwatch.runtime.catalog import SERVICES
from cutwatch.runtime.plant import Plant
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.gateway_pb2 import STREAM_MODE_REPLAY, MonitorResponse, Open
from cutwatch.v1.signal_pb2 import Chunk


@dataclass
class Outputs:
    decisions: list[pb.Decision] = field(default_factory=list)
    reports: list[pb.CutReport] = field(default_factory=list)
    alarms: list[pb.Alarm] = field(default_factory=list)

    @property
    def cuts(self) -> list[pb.CutReport]:
        return [report for report in self.reports if report.final]


class OfflineJudge:
    def __init__(self, plant: Plant) -> None:
        """The plant must have one profile, as `plant_for` makes it."""
        (self.profile,) = plant.profiles.values()
        self._backends = {service: InProcess(service, plant) for service in SERVICES.values()}

    def judge(self, recording: Recording) -> Outputs:
        outputs = Outputs()
        asyncio.run(self._stream(recording.samples_for(self.profile.settings.channels), outputs))
        return outputs

    async def _stream(self, samples: Samples, outputs: Outputs) -> None:
        opening = Open(
            machine="recording",
            stream_id="offline",
            mode=STREAM_MODE_REPLAY,
            duration_s=len(samples) / self.profile.layout.fastest.rate_hz,
        )
        pipeline = Pipeline(opening, self.profile, self._backends, NoObserver())
        chunker = Chunker(pipeline.opened)

        async def chunks() -> AsyncIterator[Chunk]:
            for chunk in chunker.chunks(chunker.arrange(samples)):
                yield chunk

        async def collect(response: MonitorResponse) -> None:
            for output in response.outputs:
                if output.HasField("decision"):
                    outputs.decisions.append(output.decision)
                elif output.HasField("cut_report"):
                    outputs.reports.append(output.cut_report)
                else:
                    outputs.alarms.append(output.alarm)

        await pipeline.run(chunks(), collect)
