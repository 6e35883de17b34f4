"""Fits a RoughLSTM, or one of its baselines, to a pool of windows."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cutwatch.roughlstm_anomaly.network import RoughLstm
from cutwatch.training import networks
from cutwatch.training.history import Curve
from cutwatch.training.job import Job, TrainingError, steps
from cutwatch.training.pools import Pool, drawn
from cutwatch.training.scan import Indexes

DEFAULT_WINDOWS = 240_000
DEFAULT_NOISE = 0.1
BATCH = 64
PEAK_LEARNING_RATE = 0.01
# One label for a whole recording is a weak teacher. Also predicting the window's own spectrum
# from the last state is a strong one; that extra layer is dropped after training.
SPECTRUM_WEIGHT = 3
LOUDEST_QUANTILE = 0.9999  # not the maximum, which one glitch would set
CURVE_POINTS = 20
CURVE_WINDOWS = 1000


def fit(
    job: Job, kind: type[RoughLstm], pool: Pool, train: Indexes, validation: Indexes
) -> tuple[RoughLstm, Curve]:
    device = networks.start(job)
    rows = _evenly_drawn(pool, pool.sound_among(train), job.windows or DEFAULT_WINDOWS, job.seed)
    if len(np.unique(pool.classes[rows])) < 2:
        raise TrainingError("The recordings lack sound windows of both labels; check the sensors.")
    network = _scaled_network(job, kind, pool[np.unique(rows)]).to(device)
    to_spectrum = torch.nn.Linear(network.second.hidden_size, pool.windows.shape[2] // 2 + 1)
    parameters = [*network.parameters(), *to_spectrum.to(device).parameters()]
    taper = torch.hann_window(pool.windows.shape[2], periodic=False, device=device)
    noise = DEFAULT_NOISE if job.noise is None else job.noise

    def losses(batch: Indexes, noise: float) -> tuple[Tensor, Tensor]:
        series = network.normalise(torch.from_numpy(pool.windows[batch]).to(device))
        axes = torch.randint(series.shape[1], (len(batch),), device=device)
        if not network.together:
            series = series[torch.arange(len(batch)), axes, None]
        spectra = torch.log(torch.fft.rfft(series * taper).abs() + 0.1).mean(dim=1)
        noisy = torch.rand_like(series[:, :1, :1]) < 0.5
        series = series + noisy * noise * torch.randn_like(series)
        state = network.encode(series, functional.one_hot(axes, len(network.scale)).float())
        classes = torch.from_numpy(pool.classes[batch]).to(device)
        return (
            functional.cross_entropy(network.logits(state), classes),
            functional.mse_loss(to_spectrum(state), spectra),
        )

    batches = np.array_split(rows, max(CURVE_POINTS, len(rows) // BATCH))
    watched = drawn(pool.sound_among(validation), CURVE_WINDOWS, job.seed)
    optimiser = torch.optim.Adam(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, len(batches), pct_start=0.1
    )
    seen: list[float] = []
    recent = []
    lines: dict[str, list[float]] = {"training": [], "validation": []}
    for done, batch in enumerate(steps(batches, "Training"), 1):
        loss, spectrum_loss = losses(batch, noise)
        optimiser.zero_grad()
        (loss + SPECTRUM_WEIGHT * spectrum_loss).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()
        schedule.step()
        recent.append(loss.item())
        if done * CURVE_POINTS // len(batches) > len(seen):
            seen.append(done * len(rows) / len(batches))
            lines["training"].append(float(np.mean(recent)))
            with torch.no_grad():
                network.eval()
                lines["validation"].append(losses(watched, 0)[0].item())
                network.train()
            recent.clear()
    curve = Curve(
        title="Loss", x_label="Windows seen", y_label="Cross-entropy", x=seen, lines=lines
    )
    return network, curve


def _evenly_drawn(pool: Pool, rows: Indexes, count: int, seed: int) -> Indexes:
    """As many of each recording, since its length may give its label away."""
    chances = 1 / np.bincount(pool.recordings[rows])[pool.recordings[rows]]
    return np.random.default_rng(seed).choice(rows, count, p=chances / chances.sum())


def _scaled_network(job: Job, kind: type[RoughLstm], sample: Pool) -> RoughLstm:
    windows = torch.from_numpy(sample.windows)
    scale = windows.std(dim=2).median(dim=0).values
    network = kind(torch.where(scale > 0, scale, 1), job.all_axes)
    good = network.loudness(network.normalise(windows[sample.classes == 0])).numpy()
    network.loudest[:] = torch.from_numpy(np.quantile(good, LOUDEST_QUANTILE, axis=0)).clamp(min=1)
    return network
