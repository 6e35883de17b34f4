"""What the training of every torch network shares."""

import io
import warnings

import safetensors.numpy
import torch

from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.runtime.bundles import NetworkManifest, Weights
from cutwatch.training.job import Job, TrainingError


def device_of(job: Job) -> torch.device:
    try:
        torch.ones(1, device=job.device).item()
    except Exception as error:  # each backend has errors of its own
        raise TrainingError(f"Torch cannot use --device {job.device} here; try cpu.") from error
    return torch.device(job.device)


def start(job: Job) -> torch.device:
    torch.manual_seed(job.seed)
    torch.set_flush_denormal(True)  # decaying gradients otherwise slow the CPU severalfold
    return device_of(job)


def weights_of(network: torch.nn.Module, manifest: NetworkManifest) -> Weights:
    graph = to_onnx(network, (len(manifest.inputs), manifest.window))
    if type(network) not in (QualityCnn, RoughLstm):  # only these have a compiled form
        return Weights(graph)
    tensors = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    return Weights(graph, safetensors.numpy.save(tensors))


def to_onnx(network: torch.nn.Module, shape: tuple[int, ...], name: str = "windows") -> bytes:
    """`shape` is that of one input, without the batch."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The TorchScript exporter warns that it is old, and about LSTM states that we never pass.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, *shape),),
            file,  # type: ignore[arg-type]
            input_names=[name],
            output_names=["probabilities"],
            dynamic_axes={name: {0: "batch"}, "probabilities": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()
