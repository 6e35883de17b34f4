import numpy as np
import pytest
import torch

from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.runtime.bundles import AnomalyManifest, write_bundle
from cutwatch.runtime.network import Network
from cutwatch.training.anomaly.baselines import NETWORKS, HaarBands
from cutwatch.training.networks import to_onnx


def test_the_cnn_has_the_papers_size():
    network = QualityCnn(torch.randn(2, 8, 500), [False] * 8, [4, 4, 4])
    assert sum(weights.numel() for weights in network.parameters()) == 1_526_240


@pytest.mark.parametrize("batch", [1, 5, 37])
@pytest.mark.parametrize("kind", ["cnn", "roughlstm", "cnn-lstm", "wavelet-lstm", "all-axes"])
def test_what_is_served_equals_torch(kind, batch, tmp_path):
    torch.manual_seed(0)
    scale = torch.tensor([0.5, 1, 2])
    window = 500 if kind == "cnn" else 50
    if kind == "cnn":
        network = QualityCnn(torch.randn(9, 3, window), [True, False, False], [5, 4])
    else:
        network = NETWORKS.get(kind, RoughLstm)(scale, together=kind == "all-axes")
    manifest = AnomalyManifest(
        signals={"channels": [{"name": name, "rate_hz": 1000} for name in "xyz"]},
        inputs=list("xyz"),
        window=window,
        step=25,
        preprocessing="",
        evaluation={"split": "none"},
    )
    served = Network(write_bundle(tmp_path, manifest, to_onnx(network, (3, window))), 1, 16)
    windows = 3 * torch.randn(batch, 3, window)
    expected = network(windows).detach().numpy()
    assert np.ptp(expected) > 1e-4 or (kind, batch) == ("all-axes", 1)
    np.testing.assert_allclose(served.run(windows.numpy()), expected, atol=1e-5)


def test_the_wavelet_bands_keep_the_energy_and_part_slow_from_fast():
    series = torch.stack([torch.ones(8), torch.tensor([1.0, -1.0] * 4)])[None]
    energies = HaarBands(2)(series).square().sum(dim=2).reshape(2, 4)
    np.testing.assert_allclose(energies, [[8, 0, 0, 0], [0, 8, 0, 0]], atol=1e-5)
