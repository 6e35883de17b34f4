"""Fits the CNN to a pool of windows, and stops early."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from cutwatch.cnn_quality.network import QualityCnn
from cutwatch.runtime.bundles import QualityManifest
from cutwatch.training import networks
from cutwatch.training.corpus import VIBRATION_NAME
from cutwatch.training.history import Curve
from cutwatch.training.job import Job, steps
from cutwatch.training.pools import Pool, drawn
from cutwatch.training.quality.heads import UNMEASURED
from cutwatch.training.scan import Indexes

DEFAULT_WINDOWS = 120_000
BATCHES = (32, 128)
BATCHES_PER_EPOCH = 32  # where the limits above allow; a few passes still need many steps
LEARNING_RATE = 5e-4
MAX_EPOCHS = 100
# An epoch of a large pool is a part of it, so that there are enough to stop between.
MAX_EPOCH_WINDOWS = 6000
SAMPLE_WINDOWS = 2000
PATIENCE = 10
MIN_IMPROVEMENT = 0.001


def fit(
    job: Job, manifest: QualityManifest, pool: Pool, train: Indexes, validation: Indexes
) -> tuple[QualityCnn, Curve]:
    device, rng = networks.start(job), np.random.default_rng(job.seed)
    train = pool.sound_among(train)
    validation = drawn(pool.sound_among(validation), SAMPLE_WINDOWS, job.seed)
    network = QualityCnn(
        torch.from_numpy(pool.windows[drawn(train, SAMPLE_WINDOWS, job.seed)]),
        centred=[bool(VIBRATION_NAME.search(name)) for name in manifest.inputs],
        heads=[len(head.classes) for head in manifest.heads],
    ).to(device)
    batch_size = int(np.clip(len(train) // BATCHES_PER_EPOCH, *BATCHES))
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)

    def mean_loss(rows: Indexes, learning: bool) -> float:
        total = 0.0
        network.train(learning)
        for batch in np.array_split(rows, math.ceil(len(rows) / batch_size)):
            with torch.set_grad_enabled(learning):
                logits = network.logits(torch.from_numpy(pool.windows[batch]).to(device))
                loss = _summed_loss(logits, torch.from_numpy(pool.classes[batch]).to(device))
            if learning:
                optimiser.zero_grad()
                (loss / len(batch)).backward()
                optimiser.step()
            total += loss.item()
        return total / len(rows)

    budget = job.windows or DEFAULT_WINDOWS
    each = min(len(train), MAX_EPOCH_WINDOWS, budget)
    lines: dict[str, list[float]] = {"training": [], "validation": []}
    best_loss, best_epoch, best_state = math.inf, 0, network.state_dict()
    for epoch in steps(range(min(MAX_EPOCHS, math.ceil(budget / each))), "Training"):
        lines["training"].append(mean_loss(rng.permutation(train)[:each], learning=True))
        lines["validation"].append(loss := mean_loss(validation, learning=False))
        if loss < best_loss - MIN_IMPROVEMENT:
            best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= (job.patience or PATIENCE):
            break
    network.load_state_dict(best_state)
    return network, Curve(
        title=f"Loss; the weights are those of epoch {best_epoch + 1}",
        x_label=f"Epoch, of {each} windows",
        y_label="Cross-entropy, summed over the heads",
        x=list(range(1, len(lines["training"]) + 1)),
        lines=lines,
    )


def _summed_loss(logits: Sequence[torch.Tensor], classes: torch.Tensor) -> torch.Tensor:
    losses = [
        functional.cross_entropy(*pair, ignore_index=UNMEASURED, reduction="sum")
        for pair in zip(logits, classes.T, strict=True)
    ]
    return torch.stack(losses).sum()
