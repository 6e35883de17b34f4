from collections.abc import Sequence

from cutwatch.runtime.network import NetworkServicer
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.cnn_quality_pb2 import JudgeQualityResult


class QualityServicer(NetworkServicer):
    compiled_module = "cutwatch.cnn_quality.compiled"

    def handle(self, jobs: Sequence[WindowJob]) -> list[JudgeQualityResult]:
        return [JudgeQualityResult(probabilities=hops) for hops in self.judge(jobs)]


SERVICER = QualityServicer
