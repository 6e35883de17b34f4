from collections.abc import Sequence

from cutwatch.client.packing import pack
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.network import Networks
from cutwatch.runtime.plant import Plant
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.roughlstm_anomaly_pb2 import JudgeAnomalyResult

# Larger runs fall out of the cache, and cost more for each window.
WINDOWS_PER_RUN = 16


def make_handler(plant: Plant, threads: int) -> Handler:
    networks = Networks((p.anomaly for p in plant.profiles.values()), threads, WINDOWS_PER_RUN)

    def handle(jobs: Sequence[WindowJob]) -> list[JudgeAnomalyResult]:
        return [JudgeAnomalyResult(scores=pack(hops)) for hops in networks.judge(jobs)]

    return handle
