"""What runs inside a peer. A model's name says which networks it holds."""

from pathlib import Path

import numpy as np
import onnxruntime

# The rows and channels of one request, and the windows in a run that ONNX Runtime is fastest at.
SHAPES = {"quality": (500, 8), "anomaly": (125, 2), "both": (500, 8)}
RUNS = {"quality": 8, "anomaly": 16}


class Model:
    def __init__(self, name, folder):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.shape = SHAPES[name]
        self._sessions = {
            kind: onnxruntime.InferenceSession(Path(folder, f"{kind}.onnx"), options)
            for kind in RUNS
            if name in (kind, "both")
        }

    def __call__(self, samples):
        """From (requests, rows, channels) to one row of probabilities for each request."""
        answers = []
        for kind, session in self._sessions.items():
            windows = samples.transpose(0, 2, 1)
            if kind == "anomaly":
                axes = windows[:, -2:, -125:]
                windows = np.stack([axes[..., n : n + 50] for n in (0, 25, 50, 75)], axis=1)
                windows = windows.reshape(-1, 2, 50)
            runs = [windows[n : n + RUNS[kind]] for n in range(0, len(windows), RUNS[kind])]
            rows = np.concatenate([session.run(None, {"windows": run})[0] for run in runs])
            answers.append(rows.reshape(len(samples), -1))
        return np.hstack(answers)


def handle(requests, context):
    """TorchServe's entry point. Its first call has no requests."""
    if requests is None:
        context.model = Model(context.model_name, context.system_properties["model_dir"])
        return None
    samples = np.frombuffer(b"".join(request["samples"] for request in requests), np.float32)
    return [row.tobytes() for row in context.model(samples.reshape(-1, *context.model.shape))]


class TritonPythonModel:
    def initialize(self, arguments):
        import triton_python_backend_utils

        self._triton = triton_python_backend_utils
        self._model = Model(arguments["model_name"], Path(arguments["model_repository"], "1"))

    def execute(self, requests):
        rows = self._model(np.concatenate([request.inputs()[0].as_numpy() for request in requests]))
        triton = self._triton
        return [triton.InferenceResponse([triton.Tensor("scores", row[None])]) for row in rows]
