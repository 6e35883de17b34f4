from collections.abc import Sequence

from cutwatch.client.packing import pack
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.network import Networks
from cutwatch.runtime.plant import Plant
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.cnn_quality_pb2 import JudgeQualityResult

WINDOWS_PER_RUN = 32


def make_handler(plant: Plant, threads: int) -> Handler:
    networks = Networks((p.quality for p in plant.profiles.values()), threads, WINDOWS_PER_RUN)

    def handle(jobs: Sequence[WindowJob]) -> list[JudgeQualityResult]:
        return [JudgeQualityResult(probabilities=pack(hops)) for hops in networks.judge(jobs)]

    return handle
