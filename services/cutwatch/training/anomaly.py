"""Trains the RoughLSTM on recordings labelled good and bad."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from cutwatch.gateway.anomaly import EVIDENCE_S
from cutwatch.recordings.datasets import Entry, read_labels
from cutwatch.roughlstm_anomaly.network import PREPROCESSING, RoughLstm
from cutwatch.runtime.bundles import AnomalyManifest, Bundle, Evaluation, write_bundle
from cutwatch.runtime.windows import Windowing
from cutwatch.training.corpus import Corpus, Example, load_corpus
from cutwatch.training.export import on_trial, to_onnx
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.offline import OfflineJudge, Outputs
from cutwatch.training.scores import UNKNOWN, macro_f1, share
from cutwatch.training.splits import three_way
from cutwatch.training.verdicts import mean_score, verdict_of
from cutwatch.v1 import decision_pb2 as pb

WINDOWING = Windowing(window=50, step=25)
DEFAULT_WINDOWS = 240_000
BATCH = 64
PEAK_LEARNING_RATE = 0.01
# One label for a whole recording is a weak teacher. Also predicting the window's own spectrum
# from the last state is a strong one; that extra layer is dropped after training.
SPECTRUM_WEIGHT = 3
LOUDEST_QUANTILE = 0.9999  # not the maximum, which one glitch would set
ALARM_MARGIN = 0.05
HIGHEST_ALARM_SCORE = 0.95
VIBRATION_NAME = re.compile("vib|acc", re.IGNORECASE)


def train(job: Job) -> Bundle[Any]:
    entries = read_labels(job.data)
    bad = [_is_bad(entry) for entry in entries]
    if all(bad) or not any(bad):
        raise TrainingError(f"{job.data} needs both good and bad recordings.")
    split = three_way(entries, bad, job.group_by, job.seed)
    corpus = load_corpus(job, entries, split.train)
    inputs = corpus.inputs(job.channels) or _vibration_channels(corpus)
    network = _fit(job, *_draw_windows(job, corpus, split.train, inputs))
    weights = to_onnx(network, len(inputs), WINDOWING.window)
    manifest = AnomalyManifest(
        signals=corpus.signals,
        inputs=inputs,
        window=WINDOWING.window,
        step=WINDOWING.step,
        preprocessing=PREPROCESSING,
        evaluation=Evaluation(split=split.words),
    )

    def judged(judge: OfflineJudge, indexes: list[int], what: str) -> list[tuple[Outputs, bool]]:
        return [
            (judge.judge(corpus.examples[i].recording), bad[i]) for i in job.steps(indexes, what)
        ]

    with on_trial(manifest, weights) as judge:
        validation = judged(judge, split.validation, "Setting thresholds")
    manifest = manifest.model_copy(update=_thresholds(validation, corpus, manifest.alarm_score))
    with on_trial(manifest, weights) as judge:
        scores = _scores(judge, judged(judge, split.test, "Scoring"))
    held_out = [entries[i].name for i in split.test]
    evaluation = Evaluation(split=split.words, scores=scores, held_out=held_out)
    return write_bundle(job.out, manifest.model_copy(update={"evaluation": evaluation}), weights)


def _is_bad(entry: Entry) -> bool:
    label = entry.text("label")
    if label.casefold() not in ("good", "bad"):
        raise TrainingError(f'{entry.where}: label is "{label}"; it must be good or bad.')
    return label.casefold() == "bad"


def _vibration_channels(corpus: Corpus) -> list[str]:
    waveforms = [c.name for c in corpus.signals.channels if c.kind == "waveform"]
    if not waveforms:
        raise TrainingError("No channel is a waveform; name the ones to use with --channel.")
    return [name for name in waveforms if VIBRATION_NAME.search(name)] or waveforms


def _draw_windows(
    job: Job, corpus: Corpus, indexes: Sequence[int], inputs: Sequence[str]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Windows (n, axes, 50) and their labels: as many of each recording, whatever its length."""
    rng = np.random.default_rng(job.seed)
    each = math.ceil((job.windows or DEFAULT_WINDOWS) / len(indexes))
    drawn, labels = [], []
    for example in (corpus.examples[i] for i in indexes):
        # A fault may well clip the sensor.
        windows, sound = corpus.windows(example, inputs, WINDOWING, [pb.REASON_CODE_SENSOR_CLIPPED])
        if len(sound):
            numbers = rng.choice(sound, each)
            drawn.append(windows[numbers])
            labels.append(_window_labels(example, numbers, corpus.layout.fastest.rate_hz))
    if not labels or len(np.unique(np.concatenate(labels))) < 2:
        raise TrainingError("The recordings lack sound windows of both labels; check the sensors.")
    return torch.from_numpy(np.concatenate(drawn)), torch.from_numpy(np.concatenate(labels)).long()


def _window_labels(example: Example, numbers: np.ndarray, rate_hz: float) -> np.ndarray:
    """Windows inherit the recording's label, but only within the fault's times if it has them."""
    entry = example.entry
    middle_s = (numbers * WINDOWING.step + WINDOWING.window / 2) / rate_hz
    start_s = entry.optional_number("fault_start_s") or 0
    end_s = entry.optional_number("fault_end_s") or math.inf
    labels: np.ndarray = _is_bad(entry) & (middle_s >= start_s) & (middle_s < end_s)
    return labels


def _fit(job: Job, windows: torch.Tensor, labels: torch.Tensor) -> RoughLstm:
    torch.manual_seed(job.seed)
    torch.set_flush_denormal(True)  # decaying gradients otherwise slow the CPU severalfold
    scale = windows.std(dim=2).median(dim=0).values
    network = RoughLstm(torch.where(scale > 0, scale, 1))
    axes = torch.randint(len(scale), (len(windows),))
    normalised = network.normalise(windows)
    good = network.loudness(normalised[labels == 0]).numpy()
    network.loudest[:] = torch.from_numpy(np.quantile(good, LOUDEST_QUANTILE, axis=0)).clamp(min=1)
    series = normalised[torch.arange(len(windows)), axes]
    one_hot = torch.eye(len(scale))[axes]
    taper = torch.hann_window(WINDOWING.window, periodic=False)
    spectra = torch.log(torch.fft.rfft(series * taper).abs() + 0.1)
    to_spectrum = torch.nn.Linear(network.second.hidden_size, spectra.shape[1])
    parameters = [*network.parameters(), *to_spectrum.parameters()]
    batches = torch.randperm(len(series)).chunk(max(20, len(series) // BATCH))
    optimiser = torch.optim.Adam(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_LEARNING_RATE, len(batches), pct_start=0.1
    )
    for batch in job.steps(batches, "Training"):
        state = network.encode(series[batch], one_hot[batch])
        loss = functional.cross_entropy(network.logits(state), labels[batch])
        loss += SPECTRUM_WEIGHT * functional.mse_loss(to_spectrum(state), spectra[batch])
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()
        schedule.step()
    return network


def _thresholds(
    validation: Sequence[tuple[Outputs, bool]], corpus: Corpus, lowest_alarm_score: float
) -> dict[str, float]:
    """An alarm just above all that good recordings reach, and the best cut between the labels."""
    span = corpus.layout.hops(EVIDENCE_S)
    loudest = max(
        np.convolve([0, *(d.anomaly.score for d in outputs.decisions)], np.ones(span) / span).max()
        for outputs, bad in validation
        if not bad
    )
    alarm_score = min(max(loudest + ALARM_MARGIN, lowest_alarm_score), HIGHEST_ALARM_SCORE)
    scores = np.array([mean_score(outputs.decisions) for outputs, _ in validation])
    truth = np.array([bad for _, bad in validation])
    levels = np.unique([0, *scores, 1])

    def merit(gap: int) -> tuple[float, float]:
        flagged = scores > levels[gap]
        return flagged[truth].mean() - flagged[~truth].mean(), levels[gap + 1] - levels[gap]

    best = max(range(len(levels) - 1), key=merit)
    return {
        "alarm_score": float(alarm_score),
        "recording_score": float(levels[best : best + 2].mean()),
    }


def _scores(judge: OfflineJudge, test: Sequence[tuple[Outputs, bool]]) -> dict[str, Any]:
    verdicts = [verdict_of(judge.profile, outputs) for outputs, _ in test]
    truth = [bad for _, bad in test]
    # An unjudged recording gets the worst score that its label can have.
    ranks = [
        float(not bad) if verdict["score"] is None else verdict["score"]
        for verdict, bad in zip(verdicts, truth, strict=True)
    ]
    good_hops = [d.anomaly.region for outputs, bad in test if not bad for d in outputs.decisions]
    names = ["bad" if bad else "good" for bad in truth]
    return {
        "auc_per_recording": round(float(roc_auc_score(truth, ranks)), 4),
        "macro_f1_per_recording": macro_f1(names, [verdict["verdict"] for verdict in verdicts]),
        "unjudged_share": share([verdict["verdict"] == UNKNOWN for verdict in verdicts]),
        "good_recordings": truth.count(False),
        "good_with_alarm": sum(bool(outputs.alarms) for outputs, bad in test if not bad),
        "bad_recordings": truth.count(True),
        "bad_with_alarm": sum(bool(outputs.alarms) for outputs, bad in test if bad),
        "good_hops_anomalous": share([region == pb.REGION_ANOMALOUS for region in good_hops]),
        "good_hops_unclear": share([region == pb.REGION_BOUNDARY for region in good_hops]),
    }
