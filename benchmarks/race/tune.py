"""Tries the peers' engines, and their settings under a load near their limit."""

import time
import warnings

import torch

from benchmarks.peer import BUNDLES
from benchmarks.race.model import RUNS
from benchmarks.race.servers import APART, TOGETHER, Tuning, torchserve, triton
from benchmarks.race.trials import print_row, run, trial
from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.graph import Graph

# Batch, wait in ms, and workers. TorchServe batches only while it waits.
SETTINGS = {
    triton: [(1, 0, 1), (8, 0, 1), (16, 0, 1), (16, 5, 1), (32, 10, 1), (16, 0, 2)],
    torchserve: [(4, 2, 1), (8, 5, 1), (16, 10, 1), (8, 5, 2)],
}
MACHINES = {triton: {TOGETHER: 90, APART: 70}, torchserve: {TOGETHER: 70, APART: 50}}


def best_ms(work, windows):
    times_s = []
    for _ in range(30):
        started = time.perf_counter()
        work(windows)
        times_s.append(time.perf_counter() - started)
    return f"{1000 * min(times_s) / len(windows):.3f}"


@torch.no_grad()
def compare_engines():
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    networks = {
        "quality": (QualityCnn(torch.randn(2, 8, 500), [False] * 8, [5, 5, 5]), (8, 500)),
        "anomaly": (RoughLstm(torch.ones(2), together=False), (2, 50)),
    }
    print_row("ms a window", "ONNX Runtime", "Torch", "TorchScript")
    for kind, (network, shape) in networks.items():
        windows = torch.randn(RUNS[kind], *shape)
        frozen = torch.jit.freeze(torch.jit.trace(network.eval(), windows))
        onnx_ms = best_ms(Graph(read_bundle(BUNDLES / kind)).run, windows.numpy())
        print_row(kind, onnx_ms, best_ms(network, windows), best_ms(frozen, windows))


async def main():
    compare_engines()
    print_row("Peer", "Settings", "Machines", "p50", "p99", "CPU ms a decision")
    for start, settings in SETTINGS.items():
        for models, machines in MACHINES[start].items():
            for tuning in (Tuning(models, *values) for values in settings):
                async with start(tuning) as server:
                    result = await trial(server, machines, 5, warm_up_s=1)
                cpu_ms = result.servers.cpu_ms_per_decision
                print_row(start.__name__, tuning, machines, result.p50_ms, result.p99_ms, cpu_ms)


if __name__ == "__main__":
    run(main)
