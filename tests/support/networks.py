"""Bundles of any shape, with random weights."""

import torch

from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.runtime.bundles import AnomalyManifest, QualityManifest, write_bundle
from cutwatch.training.anomaly.baselines import NETWORKS
from cutwatch.training.networks import weights_of

HEADS = [{"name": "a", "limits": [0, 1, 2, 3]}, {"name": "b", "limits": [0, 1, 2]}]


def untrained_bundle(folder, kind, channels, window, step, rate_hz=1000):
    """The torch network, and its bundle. The channels are c0, c1 and so on."""
    torch.manual_seed(0)
    names = [f"c{n}" for n in range(channels)]
    shape = {
        "signals": {"channels": [{"name": name, "rate_hz": rate_hz} for name in names]},
        "inputs": names,
        "window": window,
        "step": step,
        "preprocessing": "",
        "evaluation": {"split": "none"},
    }
    if kind == "cnn":
        centred = [n % 2 == 0 for n in range(channels)]
        network = QualityCnn(torch.randn(9, channels, window) + 1, centred, [5, 4])
        network.layers[-1].weight.data *= 10  # so that a small mistake shows
        manifest = QualityManifest(**shape, heads=HEADS)
    else:
        scale = torch.linspace(0.5, 2, channels)
        network = NETWORKS.get(kind, RoughLstm)(scale, together=kind == "all-axes")
        network.loudest.fill_(5)
        manifest = AnomalyManifest(**shape)
    return network, write_bundle(folder, manifest, weights_of(network, manifest))
