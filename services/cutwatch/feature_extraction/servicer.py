from collections.abc import Sequence

import numpy as np

from cutwatch.client.packing import unpack
from cutwatch.feature_extraction.features import NAMES, extract, extract_frames
from cutwatch.runtime.bundles import FEATURE_VERSION, Bundle, WearManifest
from cutwatch.runtime.servicer import Servicer
from cutwatch.v1.feature_extraction_pb2 import ExtractJob, ExtractResult


def _extract(job: ExtractJob) -> ExtractResult:
    if job.feature_version != FEATURE_VERSION:
        raise ValueError(f"this replica has no feature version {job.feature_version}")
    result = ExtractResult()
    for channel in job.channels:
        samples = unpack(channel.samples, 1)[:, 0]
        frames = job.frames or 1
        result.values.extend(extract_frames(samples, channel.rate_hz, channel.features, frames))
    return result


class FeatureServicer(Servicer[None]):
    def warm_up(self) -> None:
        extract(np.sin(np.arange(100, dtype=np.float32)), 1)

    def load(self, supply: Bundle[WearManifest]) -> None:
        """Each job names its features, so a bundle is only checked."""
        if unknown := set().union(*supply.manifest.features) - set(NAMES):
            raise ValueError(f"there is no feature {min(unknown)}")

    def handle(self, jobs: Sequence[ExtractJob]) -> list[ExtractResult]:
        return [_extract(job) for job in jobs]


SERVICER = FeatureServicer
