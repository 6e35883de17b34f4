from collections.abc import Sequence

import numpy as np

from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.plant import Plant
from cutwatch.tool_wear_classifier.svm import CLASSES, WearSvm
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.tool_wear_classifier_pb2 import JudgeWearJob, JudgeWearResult

WEAR = (pb.WEAR_GREEN, pb.WEAR_YELLOW, pb.WEAR_RED)


def make_handler(plant: Plant, threads: int) -> Handler:
    models = {
        profile.wear.version: WearSvm.from_bytes(profile.wear.read_weights())
        for profile in plant.profiles.values()
        if profile.wear
    }

    def judge(job: JudgeWearJob) -> JudgeWearResult:
        if job.bundle_version not in models:
            raise LookupError(f"this replica has no bundle {job.bundle_version}")
        features = np.array([job.features])
        if not np.isfinite(features).all():
            raise ValueError("a feature is not finite")
        (probabilities,), (vb_mm,) = models[job.bundle_version].predict(features)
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
