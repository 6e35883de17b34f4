from collections.abc import Sequence

from cutwatch.runtime.bundles import Bundle, QualityManifest
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.engines import Engine, Runtime
from cutwatch.runtime.network import Networks
from cutwatch.runtime.plant import Plant
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.cnn_quality_pb2 import JudgeQualityResult


def _compiled(bundle: Bundle[QualityManifest]) -> Engine:
    from cutwatch.cnn_quality.compiled import CompiledCnn  # brings Numba

    return CompiledCnn(bundle)


def make_handler(plant: Plant, runtime: Runtime) -> Handler:
    networks = Networks((p.quality for p in plant.profiles.values()), runtime, _compiled)

    def handle(jobs: Sequence[WindowJob]) -> list[JudgeQualityResult]:
        return [JudgeQualityResult(probabilities=hops) for hops in networks.judge(jobs)]

    return handle
