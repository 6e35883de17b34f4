"""Runs a service's networks over the hops of many streams at once."""

from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise

import numpy as np

from cutwatch.client.packing import SAMPLE_BYTES, pack, unpack
from cutwatch.runtime.bundles import Bundle, NetworkManifest
from cutwatch.runtime.engines import Engine, Windows, open_engine
from cutwatch.runtime.servicer import Servicer
from cutwatch.v1.batch_pb2 import WindowJob


class Network:
    def __init__(self, manifest: NetworkManifest, engine: Engine) -> None:
        self._engine, self._windowing = engine, manifest.windowing
        self._channels = len(manifest.inputs)
        # The first run compiles or allocates, which no live window should pay for.
        silence = pack(np.zeros((manifest.window, self._channels)))
        self.judge([WindowJob(samples=silence, hop_edges=[0, manifest.window])])

    def judge(self, jobs: Sequence[WindowJob]) -> list[bytes]:
        """For each job, the mean probabilities of each hop's windows, packed hop after hop."""
        windowing, pieces, rows = self._windowing, [], 0
        starts: list[int] = []
        machines: list[str] = []
        windows_of_hops: list[int] = []
        hop_bounds, job_bounds = [0], [0]
        for job in jobs:
            pieces.append(samples := job.samples)
            length = len(samples) // (self._channels * SAMPLE_BYTES)
            hops = [windowing.of_hop(start, end) for start, end in pairwise(job.hop_edges[:])]
            numbers = range(hops[0].start, hops[-1].stop)
            shift = len(starts) - numbers.start
            for hop in hops:
                windows_of_hops += range(hop.start + shift, hop.stop + shift)
                hop_bounds.append(len(windows_of_hops))
            job_bounds.append(len(hop_bounds) - 1)
            first = rows + windowing.first_row(numbers, job.first_index, length)
            starts += range(first, first + len(numbers) * windowing.step, windowing.step)
            machines += [job.machine] * len(numbers)
            rows += length
        joined = unpack(b"".join(pieces), self._channels)
        if len(joined) != rows:
            raise ValueError("the samples are not whole rows")
        means = self._engine(Windows(joined, starts, machines))
        if len(windows_of_hops) != len(starts) or len(starts) != job_bounds[-1]:
            means = np.add.reduceat(means[windows_of_hops], hop_bounds[:-1])
            means /= np.diff(hop_bounds)[:, None]
        packed, size = pack(means), means.shape[1] * SAMPLE_BYTES
        return [packed[start * size : end * size] for start, end in pairwise(job_bounds)]


class NetworkServicer(Servicer[Network]):
    """cnn-quality and roughlstm-anomaly differ only in their compiled form and their results."""

    compiled_module: str
    """It has `ENGINE` and `warm_up`, and brings Numba, so it is imported only if it is used."""

    @property
    def waits(self) -> bool:
        return self.runtime.name == "torchserve"

    def warm_up(self) -> None:
        if self.runtime.name == "compiled":
            import_module(self.compiled_module).warm_up()

    def load(self, supply: Bundle[NetworkManifest]) -> Network:
        def compiled() -> Engine:
            engine: Engine = import_module(self.compiled_module).ENGINE(supply)
            return engine

        return Network(supply.manifest, open_engine(supply, self.runtime, compiled))

    def judge(self, jobs: Sequence[WindowJob]) -> list[bytes]:
        places = defaultdict(list)
        for place, job in enumerate(jobs):
            places[job.bundle_version].append(place)
        results: dict[int, bytes] = {}
        for version, its_places in places.items():
            judged = self.loaded[version].judge([jobs[place] for place in its_places])
            results.update(zip(its_places, judged, strict=True))
        return [results[place] for place in range(len(jobs))]
