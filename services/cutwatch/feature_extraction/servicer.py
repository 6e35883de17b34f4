from collections.abc import Sequence

import numpy as np

from cutwatch.client.packing import unpack
from cutwatch.feature_extraction.features import extract, extract_frames
from cutwatch.runtime.bundles import FEATURE_VERSION
from cutwatch.runtime.catalog import Handler
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import Plant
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


def make_handler(plant: Plant, runtime: Runtime) -> Handler:
    # Compile what the bundles need now, so that no cut waits for it.
    for profile in plant.profiles.values():
        for names in profile.wear.manifest.features if profile.wear else []:
            extract(np.sin(np.arange(100)), 1, names)

    def handle(jobs: Sequence[ExtractJob]) -> list[ExtractResult]:
        return [_extract(job) for job in jobs]

    return handle
