"""From a torch network to a bundle."""

import io
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from cutwatch.runtime.bundles import Manifest, write_bundle
from cutwatch.runtime.plant import plant_for
from cutwatch.training.offline import OfflineJudge


def to_onnx(network: torch.nn.Module, channels: int, window: int) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The TorchScript exporter warns that it is old, and about LSTM states that we never pass.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, channels, window),),
            file,  # type: ignore[arg-type]
            input_names=["windows"],
            output_names=["probabilities"],
            dynamic_axes={"windows": {0: "batch"}, "probabilities": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


@contextmanager
def on_trial(manifest: Manifest, weights: bytes) -> Iterator[OfflineJudge]:
    """A model as it will be served, before its bundle has its scores."""
    with tempfile.TemporaryDirectory() as folder:
        yield OfflineJudge(plant_for([write_bundle(Path(folder), manifest, weights)]))
