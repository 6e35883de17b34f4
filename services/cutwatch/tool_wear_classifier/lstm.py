"""A trained LSTM over the frames of a cut, in ONNX Runtime."""

import numpy as np

from cutwatch.runtime.graph import open_session
from cutwatch.tool_wear_classifier.classes import Array


class WearLstm:
    def __init__(self, graph: bytes, threads: int) -> None:
        self._graph, self._session = graph, open_session(graph, threads)

    def estimate(self, features: Array) -> tuple[Array, Array]:
        (outputs,) = self._session.run(None, {"features": features.astype(np.float32)})
        return outputs[:, :-1].astype(np.float64), outputs[:, -1].astype(np.float64)

    def to_bytes(self) -> bytes:
        return self._graph
