from collections.abc import Sequence

import numpy as np

from cutwatch.runtime.bundles import Bundle, WearManifest
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import Plant
from cutwatch.tool_wear_classifier.classes import CLASSES, WearModel, predict
from cutwatch.tool_wear_classifier.svm import WearSvm
from cutwatch.tool_wear_classifier.trees import WearTrees
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.tool_wear_classifier_pb2 import JudgeWearJob, JudgeWearResult

WEAR = (pb.WEAR_GREEN, pb.WEAR_YELLOW, pb.WEAR_RED)


def load_model(bundle: Bundle[WearManifest], threads: int) -> WearModel:
    if bundle.manifest.model == "lstm":
        from cutwatch.tool_wear_classifier.lstm import WearLstm  # brings ONNX Runtime

        return WearLstm(bundle.read_weights(), threads)
    kind = WearSvm if bundle.manifest.model == "svm" else WearTrees
    return kind.from_bytes(bundle.read_weights())


def make_handler(plant: Plant, runtime: Runtime) -> Handler:
    models = {
        profile.wear.version: load_model(profile.wear, runtime.threads)
        for profile in plant.profiles.values()
        if profile.wear
    }

    def judge(job: JudgeWearJob) -> JudgeWearResult:
        if job.bundle_version not in models:
            raise LookupError(f"this replica has no bundle {job.bundle_version}")
        features = np.array([job.features])
        if not np.isfinite(features).all():
            raise ValueError("a feature is not finite")
        (probabilities,), (vb_mm,) = predict(models[job.bundle_version], features)
        verdict = pb.WearVerdict(
            bundle_version=job.bundle_version,
            wear=WEAR[probabilities.argmax()],
            vb_mm=vb_mm,
            probabilities=dict(zip(CLASSES, probabilities, strict=True)),
        )
        return JudgeWearResult(verdict=verdict)

    def handle(jobs: Sequence[JudgeWearJob]) -> list[JudgeWearResult]:
        return [judge(job) for job in jobs]

    return handle
