"""From the CNN's probabilities to a verdict."""

import zlib

from cutwatch.runtime.bundles import NOT_CUTTING, Bundle, QualityManifest
from cutwatch.v1 import decision_pb2 as pb


class QualityReader:
    def __init__(self, bundle: Bundle[QualityManifest]) -> None:
        self._version = bundle.version
        self._heads: list[tuple[str, list[str], slice]] = []
        start = 0
        for head in bundle.manifest.heads:
            columns = slice(start, start := start + len(head.classes))
            self._heads.append((head.name, head.classes, columns))
        self.classes_checksum = zlib.crc32(repr([head[:2] for head in self._heads]).encode())

    def describe(self, verdict: pb.QualityVerdict, row: list[float], idle: bool) -> None:
        """Segmentation decides the phase, so an idle hop is not cutting whatever the CNN says."""
        verdict.bundle_version = self._version
        for name, classes, columns in self._heads:
            values, head = row[columns], verdict.heads.add()
            head.name = name
            head.label = NOT_CUTTING if idle else classes[values.index(max(values))]
            probabilities = head.probabilities
            for place, value in enumerate(values):
                probabilities[classes[place]] = value


def objections(verdict: pb.QualityVerdict, accepted: dict[str, set[str]]) -> list[pb.Reason]:
    return [
        pb.Reason(
            code=pb.REASON_CODE_QUALITY_NOT_ACCEPTED,
            text=f"{head.name} is predicted as {head.label}, which is outside its tolerance",
        )
        for head in verdict.heads[:]
        if head.label not in accepted[head.name]
    ]
