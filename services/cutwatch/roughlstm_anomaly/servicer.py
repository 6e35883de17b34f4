from collections.abc import Sequence

from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.engines import Engine, Runtime
from cutwatch.runtime.network import Networks
from cutwatch.runtime.plant import Plant
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.roughlstm_anomaly_pb2 import JudgeAnomalyResult


def _compiled(bundle: Bundle[AnomalyManifest]) -> Engine:
    from cutwatch.roughlstm_anomaly.compiled import CompiledLstm  # brings Numba

    return CompiledLstm(bundle)


def make_handler(plant: Plant, runtime: Runtime) -> Handler:
    networks = Networks((p.anomaly for p in plant.profiles.values()), runtime, _compiled)

    def handle(jobs: Sequence[WindowJob]) -> list[JudgeAnomalyResult]:
        return [JudgeAnomalyResult(scores=hops) for hops in networks.judge(jobs)]

    return handle
