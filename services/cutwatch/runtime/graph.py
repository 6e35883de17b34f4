"""A bundle's ONNX graph in ONNX Runtime."""

import numpy as np
import onnxruntime

from cutwatch.client.packing import Samples
from cutwatch.runtime.bundles import Bundle, NetworkManifest

# Larger runs fall out of the cache, and cost more for each window.
WINDOWS_PER_RUN = 16


def open_session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    # Left alone, the pools follow the host's cores, not a container's share, and spin idle.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Graph:
    def __init__(self, bundle: Bundle[NetworkManifest], threads: int = 1) -> None:
        self._session = open_session(bundle.read_weights(), threads)

    def run(self, windows: Samples) -> Samples:
        """Probabilities of shape (windows, outputs) for (windows, channels, window)."""
        return np.concatenate(
            [
                self._session.run(None, {"windows": windows[start : start + WINDOWS_PER_RUN]})[0]
                for start in range(0, len(windows), WINDOWS_PER_RUN)
            ]
        )
