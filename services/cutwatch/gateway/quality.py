"""From the CNN's probabilities to a verdict."""

from collections.abc import Sequence

from cutwatch.runtime.bundles import NOT_CUTTING, REJECTED, Bundle, QualityManifest
from cutwatch.v1 import decision_pb2 as pb


class QualityReader:
    def __init__(self, bundle: Bundle[QualityManifest], accept: dict[str, list[str]]) -> None:
        self._version = bundle.version
        self._heads = bundle.manifest.heads
        self._accepted = {
            head.name: {*accept.get(head.name, set(head.classes) - {*REJECTED}), NOT_CUTTING}
            for head in self._heads
        }
        self.width = sum(len(head.classes) for head in self._heads)

    def describe(self, verdict: pb.QualityVerdict, row: Sequence[float], idle: bool) -> None:
        """Segmentation decides the phase, so an idle hop is not cutting whatever the CNN says."""
        verdict.bundle_version = self._version
        values = iter(row)
        for head in self._heads:
            probabilities = dict(zip(head.classes, values, strict=False))
            label = NOT_CUTTING if idle else max(probabilities, key=probabilities.__getitem__)
            verdict.heads.add(name=head.name, label=label, probabilities=probabilities)

    def objections(self, verdict: pb.QualityVerdict) -> list[pb.Reason]:
        return [
            pb.Reason(
                code=pb.REASON_CODE_QUALITY_NOT_ACCEPTED,
                text=f"{head.name} is predicted as {head.label}, which the profile does not accept",
            )
            for head in verdict.heads
            if head.label not in self._accepted[head.name]
        ]
