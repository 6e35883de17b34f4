"""Every runtime against the torch model that it stands for."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from cutwatch.client.packing import pack, unpack
from cutwatch.cnn_quality import compiled
from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.common.settings import ConfigError
from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.runtime.catalog import ANOMALY, QUALITY
from cutwatch.runtime.engines import Runtime
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from cutwatch.training.anomaly.baselines import HaarBands
from cutwatch.v1.batch_pb2 import WindowJob
from tests.support.networks import untrained_bundle


class Served:
    def __init__(self, network, bundle, runtime="compiled"):
        self.network, self.bundle = network.eval(), bundle
        service = QUALITY if isinstance(network, QualityCnn) else ANOMALY
        self.networks = service.servicer(Runtime(runtime))
        self.networks.loaded[bundle.version] = self.networks.load(bundle)

    def job(self, signal, numbers, machine="m"):
        """One window to a hop."""
        window, step = self.bundle.manifest.window, self.bundle.manifest.step
        edges = [max(0, window + n * step) for n in range(numbers.start - 1, numbers.stop)]
        edges[0] = min(edges[0], edges[1] - 1)
        return WindowJob(
            bundle_version=self.bundle.version,
            first_index=numbers.start * step,
            samples=pack(signal[numbers.start * step : edges[-1]]),
            hop_edges=edges,
            machine=machine,
        )

    def by_torch(self, signal, numbers):
        windows = self.bundle.manifest.windowing.cut(signal, 0, numbers)
        with torch.no_grad():
            return self.network(torch.tensor(windows)).numpy()

    def check(self, *requests):
        """Each request is a signal and some of its windows. Together they make one batch."""
        answers = self.networks.judge([self.job(*request) for request in requests])
        expected = [self.by_torch(*request[:2]) for request in requests]
        for answer, rows in zip(answers, expected, strict=True):
            np.testing.assert_allclose(unpack(answer, rows.shape[1]), rows, rtol=0, atol=2e-5)
        return np.concatenate(expected)


def untrained(folder, kind, channels=3, window=50, step=25, runtime="compiled"):
    return Served(*untrained_bundle(folder, kind, channels, window, step), runtime)


def noise(rows, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    drift = np.linspace(0, 3, rows)[:, None]
    return (3 * rng.standard_normal((rows, channels)) + drift).astype(np.float32)


def test_the_cnn_has_the_papers_size():
    network = QualityCnn(torch.randn(2, 8, 500), [False] * 8, [4, 4, 4])
    assert sum(weights.numel() for weights in network.parameters()) == 1_526_240


@pytest.mark.parametrize("runtime", ["compiled", "onnx"])
@pytest.mark.parametrize("kind", ["cnn", "roughlstm", "cnn-lstm", "wavelet-lstm", "all-axes"])
def test_what_is_served_equals_torch(kind, runtime, tmp_path):
    served = untrained(tmp_path, kind, runtime=runtime)
    expected = served.check((noise(2000), range(37)), (noise(900, seed=1), range(3, 8), "other"))
    assert np.ptp(expected, axis=0).max() > 1e-3
    assert bool(served.bundle.manifest.tensors_sha256) == ("-lstm" not in kind)


@pytest.mark.parametrize("kind", ["cnn", "roughlstm", "all-axes"])
@pytest.mark.parametrize(
    ("channels", "window", "step"),
    [(1, 37, 2), (2, 500, 100), (5, 101, 33), (9, 64, 64), (3, 40, 90), (70, 48, 46)],
)
def test_any_shape_of_window_equals_torch(kind, channels, window, step, tmp_path):
    served, signal = untrained(tmp_path, kind, channels, window, step), noise(4000, channels)
    served.check((signal, range(20)))
    for number in range(20, 26):
        served.check((signal, range(number, number + 1)))


def test_the_cache_changes_no_result(tmp_path, monkeypatch):
    """Windows skip, repeat and go back, two signals share a name, and the cache overflows."""
    monkeypatch.setattr(compiled, "CACHE_BYTES", 50_000)
    served, rng = untrained(tmp_path, "cnn", window=200, step=20), np.random.default_rng(0)
    signals, numbers = [noise(4000, seed=seed) for seed in range(4)], [20] * 4
    for _ in range(150):
        which = rng.choice(4, p=[0.7, 0.1, 0.1, 0.1])
        numbers[which] += rng.choice([1, 1, 1, 1, 1, 0, 2, -1])
        served.check((signals[which], range(numbers[which], numbers[which] + 1), "abca"[which]))


@pytest.mark.parametrize("spike", [np.nan, np.inf, 1e12, 1e5])
def test_a_spike_leaves_no_trace_once_it_has_left_the_window(spike, tmp_path):
    served, signal = untrained(tmp_path, "cnn", window=200, step=20), noise(1000)
    signal[205, 0] = spike
    served.networks.judge([served.job(signal, range(11))])
    served.check((signal, range(11, 25)))


@pytest.mark.parametrize("kind", ["roughlstm", "all-axes"])
def test_a_lost_axis_blinds_no_other_and_a_crash_scores_1(kind, tmp_path):
    signal = noise(500)
    signal[60, 1], signal[300:, 2] = np.nan, 100 * signal[300:, 2]
    expected = untrained(tmp_path, kind).check((signal, range(19)))
    assert np.isnan(expected).sum(axis=0).tolist() == [0, 2, 0] and expected[-1, 2] == 1


@pytest.mark.parametrize("kind", ["quality", "anomaly"])
def test_the_demos_trained_networks_equal_torch(kind, demo_bundles):
    bundle, lathe = demo_bundles[kind], Lathe(7, 3)
    healthy = lathe.read(4000).samples
    lathe.inject(Fault.CHATTER)
    signal = np.concatenate([healthy, lathe.read(8000).samples])
    if kind == "quality":
        heads = [len(head.classes) for head in bundle.manifest.heads]
        network = QualityCnn(torch.randn(2, 8, 500), [False] * 8, heads)
    else:
        network, signal = RoughLstm(torch.ones(2), together=False), signal[:, 6:]
    network.load_state_dict({k: torch.tensor(v) for k, v in bundle.read_tensors().items()})
    numbers = range(bundle.manifest.windowing.count(len(signal)))
    assert np.ptp(Served(network, bundle).check((signal, numbers)), axis=0).max() > 0.9


def test_a_cpu_with_narrow_vectors_gets_the_same_results(tmp_path):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = f"{__file__}::{test_the_demos_trained_networks_equal_torch.__name__}"
    done = subprocess.run([sys.executable, "-m", "pytest", tests], env=env, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_the_wavelet_bands_keep_the_energy_and_part_slow_from_fast():
    series = torch.stack([torch.ones(8), torch.tensor([1.0, -1.0] * 4)])[None]
    energies = HaarBands(2)(series).square().sum(dim=2).reshape(2, 4)
    np.testing.assert_allclose(energies, [[8, 0, 0, 0], [0, 8, 0, 0]], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "edit"),
    [("cnn", {"window": 90}), ("cnn", {"inputs": ["c0"]}), ("roughlstm", {"inputs": ["c0"]})],
)
def test_a_manifest_that_no_longer_fits_its_weights_is_refused(kind, edit, tmp_path):
    network, bundle = untrained_bundle(tmp_path, kind, 3, 50, 25)
    with pytest.raises(ConfigError, match="do not fit its manifest"):
        Served(network, replace(bundle, manifest=bundle.manifest.model_copy(update=edit)))


def test_warming_up_compiles_just_what_a_bundle_needs():
    script = """
from cutwatch.cnn_quality.compiled import _classify, _convolve
from cutwatch.demo import CONFIG
from cutwatch.roughlstm_anomaly.compiled import _score
from cutwatch.runtime.catalog import ANOMALY, QUALITY
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import read_plant

kernels, bundles = (_classify, _convolve, _score), read_plant(CONFIG).profiles["reference"].bundles
for service in (QUALITY, ANOMALY):
    service.servicer(Runtime()).warm_up()
print([len(kernel.signatures) for kernel in kernels])
for service in (QUALITY, ANOMALY):
    service.servicer(Runtime()).load(bundles[service.kind])
print([len(kernel.signatures) for kernel in kernels])
"""
    assert subprocess.check_output([sys.executable, "-c", script]).count(b"[1, 1, 1]") == 2
