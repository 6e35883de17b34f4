from collections.abc import Sequence

from cutwatch.runtime.network import NetworkServicer
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.roughlstm_anomaly_pb2 import JudgeAnomalyResult


class AnomalyServicer(NetworkServicer):
    compiled_module = "cutwatch.roughlstm_anomaly.compiled"

    def handle(self, jobs: Sequence[WindowJob]) -> list[JudgeAnomalyResult]:
        return [JudgeAnomalyResult(scores=hops) for hops in self.judge(jobs)]


SERVICER = AnomalyServicer
