"""From the CNN's probabilities to a verdict."""

import zlib

from cutwatch.runtime.bundles import NOT_CUTTING, REJECTED, Bundle, QualityManifest
from cutwatch.v1 import decision_pb2 as pb


class QualityReader:
    def __init__(self, bundle: Bundle[QualityManifest], accept: dict[str, list[str]]) -> None:
        self._version = bundle.version
        self._heads: list[tuple[str, list[str], slice, set[str]]] = []
        start = 0
        for head in bundle.manifest.heads:
            accepted = {*accept.get(head.name, set(head.classes) - {*REJECTED}), NOT_CUTTING}
            columns = slice(start, start := start + len(head.classes))
            self._heads.append((head.name, head.classes, columns, accepted))
        self.classes_checksum = zlib.crc32(repr([head[:2] for head in self._heads]).encode())

    def describe(self, verdict: pb.QualityVerdict, row: list[float], idle: bool) -> list[pb.Reason]:
        """Fills in `verdict`, and returns the profile's objections to it.

        Segmentation decides the phase, so an idle hop is not cutting whatever the CNN says.
        """
        verdict.bundle_version = self._version
        objections = []
        for name, classes, columns, accepted in self._heads:
            values, head = row[columns], verdict.heads.add()
            head.name = name
            head.label = label = NOT_CUTTING if idle else classes[values.index(max(values))]
            probabilities = head.probabilities
            for place, value in enumerate(values):
                probabilities[classes[place]] = value
            if label not in accepted:
                text = f"{name} is predicted as {label}, which the profile does not accept"
                objections.append(pb.Reason(code=pb.REASON_CODE_QUALITY_NOT_ACCEPTED, text=text))
        return objections
