"""Cheaper forms of the networks, on the Bosch recordings: what they save, and what they lose."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from onnxruntime.quantization import quantize_dynamic

from benchmarks.race.trials import print_row
from cutwatch.client.packing import pack
from cutwatch.runtime.bundles import Weights, read_bundle, write_bundle
from cutwatch.runtime.catalog import ANOMALY, QUALITY
from cutwatch.runtime.engines import Runtime
from cutwatch.v1.batch_pb2 import WindowJob
from tests.support.processes import cutwatch, json_lines

MODELS = {
    "LSTM, axis by axis": ["anomaly"],
    "LSTM, `--all-axes`": ["anomaly", "--all-axes"],
    "CNN": ["quality", "--head=label"],
}
MACHINES, HOPS, HOP_SAMPLES = 12, 40, 200


def in_int8(bundle, folder):
    """Weights in 8 bits, with inputs scaled at run time. Convolutions are slower so, and stay."""
    quantize_dynamic(
        bundle.path / "model.onnx", file := folder.with_suffix(".onnx"), ["MatMul", "LSTM"]
    )
    history = {"training.json": (bundle.path / "training.json").read_text()}
    return write_bundle(folder, bundle.manifest, Weights(file.read_bytes()), history)


def cost_ms(bundle, runtime):
    """For each hop of a machine, in batches."""
    manifest = bundle.manifest
    servicer = (QUALITY if manifest.kind == "quality" else ANOMALY).servicer(runtime)
    servicer.loaded[bundle.version] = servicer.load(bundle)
    shape = MACHINES, (HOPS + 5) * HOP_SAMPLES, len(manifest.inputs)
    signals, times_s = np.random.default_rng(0).normal(0, 300, shape), []
    for start in range(4 * HOP_SAMPLES, (HOPS + 4) * HOP_SAMPLES, HOP_SAMPLES):
        edges = [start, start + HOP_SAMPLES]
        first = manifest.windowing.of_hop(*edges).start * manifest.step
        job = {"bundle_version": bundle.version, "first_index": first, "hop_edges": edges}
        jobs = [
            WindowJob(**job, samples=pack(signal[first : edges[1]]), machine=str(number))
            for number, signal in enumerate(signals)
        ]
        started = time.perf_counter()
        servicer.handle(jobs)
        times_s.append(time.perf_counter() - started)
    return f"{1000 * np.median(times_s) / MACHINES:.2f}"


def accuracy(bundle, data):
    (result,) = json_lines("evaluate", bundle.path, data, "--out", bundle.path / "report.html")
    scores = list(result["scores"].values())
    return f"{scores[0]['macro_f1']:.3f} / {scores[-1]['macro_f1']:.3f}"


def main():
    data = Path(os.environ["CUTWATCH_DATA"], "bosch")
    print_row("Network", "ms: ONNX", "compiled", "int8", "F1 by recording / window: float", "int8")
    for name, (kind, *options) in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            cutwatch("train", kind, data, "--out", Path(folder, "float"), *options)
            bundle = read_bundle(Path(folder, "float"))
            small = in_int8(bundle, Path(folder, "int8"))
            forms = (bundle, "onnx"), (bundle, "compiled"), (small, "onnx")
            costs = [cost_ms(form, Runtime(runtime)) for form, runtime in forms]
            print_row(name, *costs, accuracy(bundle, data), accuracy(small, data))


if __name__ == "__main__":
    main()
