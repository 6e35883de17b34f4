"""The peer: the demo's two networks in bare ONNX Runtime, with no service around them."""

import time

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from cutwatch.demo import CONFIG

BUNDLES = CONFIG.parent / "bundles"
HOP = 100


class BareNetworks:
    def __init__(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._sessions = {
            kind: onnxruntime.InferenceSession(BUNDLES / kind / "model.onnx", options)
            for kind in ("quality", "anomaly")
        }

    def seconds(self, signal, kinds=("quality", "anomaly"), hops_per_run=4):
        """The time that one thread takes over all of a signal's windows."""
        windows = {
            "quality": (sliding_window_view(signal, 500, axis=0)[::HOP], hops_per_run),
            "anomaly": (sliding_window_view(signal[:, 6:], 50, axis=0)[::25], 4 * hops_per_run),
        }
        started = time.perf_counter()
        for kind in kinds:
            rows, batch = windows[kind]
            for start in range(0, len(rows), batch):
                run = np.ascontiguousarray(rows[start : start + batch])
                self._sessions[kind].run(None, {"windows": run})
        return time.perf_counter() - started
