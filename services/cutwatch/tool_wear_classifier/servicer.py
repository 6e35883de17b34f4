from collections.abc import Sequence

import numpy as np

from cutwatch.runtime.bundles import Bundle, WearManifest
from cutwatch.runtime.servicer import Servicer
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


class WearServicer(Servicer[WearModel]):
    def load(self, supply: Bundle[WearManifest]) -> WearModel:
        model, manifest = load_model(supply, self.runtime.threads), supply.manifest
        # Weights that do not fit the manifest must fail now, and not at the first cut.
        predict(model, np.ones((1, manifest.frames * sum(map(len, manifest.features)))))
        return model

    def handle(self, jobs: Sequence[JudgeWearJob]) -> list[JudgeWearResult]:
        return [self._judge(job) for job in jobs]

    def _judge(self, job: JudgeWearJob) -> JudgeWearResult:
        features = np.array([job.features])
        if not np.isfinite(features).all():
            raise ValueError("a feature is not finite")
        (probabilities,), (vb_mm,) = predict(self.loaded[job.bundle_version], features)
        verdict = pb.WearVerdict(
            bundle_version=job.bundle_version,
            wear=WEAR[probabilities.argmax()],
            vb_mm=vb_mm,
            probabilities=dict(zip(CLASSES, probabilities, strict=True)),
        )
        return JudgeWearResult(verdict=verdict)


SERVICER = WearServicer
