"""Runs a bundle's ONNX graph over the hops of many streams at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import onnxruntime

from cutwatch.client.packing import Samples, unpack
from cutwatch.runtime.bundles import Bundle, NetworkManifest
from cutwatch.v1.batch_pb2 import WindowJob


def open_session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    # Left alone, the pools follow the host's cores, not a container's share, and spin idle.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Network:
    def __init__(self, bundle: Bundle[NetworkManifest], threads: int, batch: int) -> None:
        self._session = open_session(bundle.read_weights(), threads)
        self._windowing = bundle.manifest.windowing
        self._channels = len(bundle.manifest.inputs)
        self._batch = batch
        # The first run allocates, which no live window should pay for.
        self.run(np.zeros((1, self._channels, self._windowing.window), np.float32))

    def run(self, windows: Samples) -> Samples:
        """Probabilities of shape (windows, outputs) for (windows, channels, window)."""
        return np.concatenate(
            [
                self._session.run(None, {"windows": windows[start : start + self._batch]})[0]
                for start in range(0, len(windows), self._batch)
            ]
        )

    def judge(self, jobs: Sequence[WindowJob]) -> list[Samples]:
        """For each job, the mean probabilities of each hop's windows: shape (hops, outputs)."""
        windows = []
        rows_of_jobs = []
        row = 0
        for job in jobs:
            hops = [self._windowing.of_hop(*edges) for edges in pairwise(job.hop_edges)]
            numbers = range(hops[0].start, hops[-1].stop)
            samples = unpack(job.samples, self._channels)
            windows.append(self._windowing.cut(samples, job.first_index, numbers))
            shift = row - numbers.start
            rows_of_jobs.append([slice(hop.start + shift, hop.stop + shift) for hop in hops])
            row += len(numbers)
        probabilities = self.run(np.concatenate(windows))
        return [
            np.array([probabilities[rows].sum(axis=0) / (rows.stop - rows.start) for rows in job])
            for job in rows_of_jobs
        ]


class Networks:
    """The networks of one service, by bundle version."""

    def __init__(
        self, bundles: Iterable[Bundle[NetworkManifest] | None], threads: int, batch: int
    ) -> None:
        distinct = {bundle.version: bundle for bundle in bundles if bundle}
        self._networks = {key: Network(bundle, threads, batch) for key, bundle in distinct.items()}

    def judge(self, jobs: Sequence[WindowJob]) -> list[Samples]:
        places = defaultdict(list)
        for place, job in enumerate(jobs):
            places[job.bundle_version].append(place)
        results: dict[int, Samples] = {}
        for version, its_places in places.items():
            if version not in self._networks:
                raise LookupError(f"this replica has no bundle {version}")
            judged = self._networks[version].judge([jobs[place] for place in its_places])
            results.update(zip(its_places, judged, strict=True))
        return [results[place] for place in range(len(jobs))]
