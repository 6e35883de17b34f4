"""Runs inside TorchServe, which has no Cutwatch. Windows and probabilities are packed float32."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

WINDOWS_PER_RUN = 16


class Handler:
    def initialize(self, context: Any) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = Path(context.system_properties["model_dir"], "model.onnx")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._shape = self._session.get_inputs()[0].shape[1:]

    def handle(self, requests: list[dict[str, bytes]], context: Any) -> list[bytes]:
        asked = [np.frombuffer(r["windows"], "<f4").reshape(-1, *self._shape) for r in requests]
        windows = np.concatenate(asked)
        runs = [windows[n : n + WINDOWS_PER_RUN] for n in range(0, len(windows), WINDOWS_PER_RUN)]
        rows = np.concatenate([self._session.run(None, {"windows": run})[0] for run in runs])
        ends = np.cumsum([len(part) for part in asked])
        return [part.astype("<f4").tobytes() for part in np.split(rows, ends[:-1])]
