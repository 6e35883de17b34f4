"""Trains the multi-head CNN on passes with measured roughness and diameter."""

import bisect
import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from cutwatch.cnn_quality.network import PREPROCESSING, QualityCnn
from cutwatch.recordings.datasets import LABELS, read_labels
from cutwatch.runtime.bundles import (
    NOT_CUTTING,
    OUT_OF_RANGE,
    Bundle,
    Evaluation,
    Head,
    QualityManifest,
    write_bundle,
)
from cutwatch.runtime.windows import Windowing
from cutwatch.training.corpus import Corpus, Example, load_corpus
from cutwatch.training.export import on_trial, to_onnx
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.offline import Outputs
from cutwatch.training.scores import UNKNOWN, macro_f1, share
from cutwatch.training.splits import three_way

WINDOWING = Windowing(window=500, step=100)
HEADS = (
    Head(name="ra_um", limits=[0, 2.5, 4.5, 10]),
    Head(name="rz_um", limits=[0, 10, 16, 20]),
    Head(name="diameter_um", limits=[-20, 0, 20, 80]),
)
DEFAULT_WINDOWS = 120_000
BATCH = 128
LEARNING_RATE = 5e-4
MAX_EPOCHS = 100
PATIENCE = 10
MIN_IMPROVEMENT = 0.001


@dataclass(frozen=True)
class Labelled:
    windows: torch.Tensor
    classes: torch.Tensor
    """Shape (windows, heads)."""


def class_of(head: Head, value: float) -> str:
    if not head.limits[0] <= value <= head.limits[-1]:
        return OUT_OF_RANGE
    return head.classes[bisect.bisect_right(head.limits[:-1], value) - 1]


def train(job: Job) -> Bundle[Any]:
    entries = read_labels(job.data)
    heads = [head for head in HEADS if any(head.name in entry.cells for entry in entries)]
    if not heads:
        names = ", ".join(head.name for head in HEADS)
        raise TrainingError(f"{job.data / LABELS} needs at least one of the columns {names}.")
    truths = {e.name: [class_of(head, e.number(head.name)) for head in heads] for e in entries}
    split = three_way(entries, [0] * len(entries), job.group_by, job.seed)
    corpus = load_corpus(job, entries, split.train)
    inputs = corpus.inputs(job.channels) or corpus.names
    training, validation = (
        _labelled(corpus, part, inputs, heads, truths) for part in (split.train, split.validation)
    )
    weights = to_onnx(_fit(job, training, validation, heads), len(inputs), WINDOWING.window)
    manifest = QualityManifest(
        signals=corpus.signals,
        inputs=inputs,
        window=WINDOWING.window,
        step=WINDOWING.step,
        preprocessing=PREPROCESSING,
        heads=heads,
        evaluation=Evaluation(split=split.words),
    )
    examples = [corpus.examples[i] for i in split.test]
    with on_trial(manifest, weights) as judge:
        test = [(e, judge.judge(e.recording)) for e in job.steps(examples, "Scoring")]
    scores: dict[str, Any] = {
        head.name: _scores(corpus, test, place, truths) for place, head in enumerate(heads)
    }
    held_out = [example.entry.name for example in examples]
    evaluation = Evaluation(split=split.words, scores=scores, held_out=held_out)
    return write_bundle(job.out, manifest.model_copy(update={"evaluation": evaluation}), weights)


def _is_cutting(corpus: Corpus, example: Example, number: int) -> bool:
    """A window takes the label of most of its samples, which is that of its middle."""
    hop = corpus.layout.fastest.hop_of(number * WINDOWING.step + WINDOWING.window // 2)
    return any(hop in cut for cut in example.cuts)


def _labelled(
    corpus: Corpus,
    indexes: Sequence[int],
    inputs: Sequence[str],
    heads: Sequence[Head],
    truths: dict[str, list[str]],
) -> Labelled:
    kept, classes = [], []
    idle = [head.classes.index(NOT_CUTTING) for head in heads]
    for example in (corpus.examples[i] for i in indexes):
        if not example.cuts:
            raise TrainingError(
                f"{example.entry.path} has no cut; check the profile's segmentation."
            )
        truth = zip(heads, truths[example.entry.name], strict=True)
        measured = [head.classes.index(name) for head, name in truth]
        windows, sound = corpus.windows(example, inputs, WINDOWING)
        kept.append(windows[sound])
        classes += [measured if _is_cutting(corpus, example, n) else idle for n in sound.tolist()]
    if not classes:
        raise TrainingError(f"The recordings have no sound window of {WINDOWING.window} samples.")
    return Labelled(torch.from_numpy(np.concatenate(kept)), torch.tensor(classes))


def _fit(job: Job, training: Labelled, validation: Labelled, heads: Sequence[Head]) -> QualityCnn:
    torch.manual_seed(job.seed)
    torch.set_flush_denormal(True)
    deviation, mean = torch.std_mean(training.windows, dim=(0, 2))
    sizes = [len(head.classes) for head in heads]
    network = QualityCnn(mean, torch.where(deviation > 0, deviation, 1), WINDOWING.window, sizes)

    def loss(data: Labelled, batch: torch.Tensor) -> torch.Tensor:
        pairs = zip(network.logits(data.windows[batch]), data.classes[batch].T, strict=True)
        return torch.stack([functional.cross_entropy(*pair) for pair in pairs]).sum()

    budget = job.windows or DEFAULT_WINDOWS
    epochs = min(MAX_EPOCHS, math.ceil(budget / len(training.windows)))
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    best_loss, best_epoch, best_state = math.inf, 0, network.state_dict()
    for epoch in job.steps(range(epochs), "Training"):
        network.train()
        for batch in torch.randperm(len(training.windows))[:budget].split(BATCH):
            optimiser.zero_grad()
            loss(training, batch).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            batches = torch.arange(len(validation.windows)).split(BATCH)
            total = sum(float(loss(validation, batch)) * len(batch) for batch in batches)
        if (mean_loss := total / len(validation.windows)) < best_loss - MIN_IMPROVEMENT:
            best_loss, best_epoch, best_state = (
                mean_loss,
                epoch,
                copy.deepcopy(network.state_dict()),
            )
        elif epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best_state)
    return network


def _scores(
    corpus: Corpus, test: Sequence[tuple[Example, Outputs]], head: int, truths: dict[str, list[str]]
) -> dict[str, Any]:
    truth, predicted, cuts_right = [], [], []
    for example, outputs in test:
        measured = truths[example.entry.name][head]
        for decision in outputs.decisions:
            number = WINDOWING.count(decision.samples[0].end) - 1
            truth.append(measured if _is_cutting(corpus, example, number) else NOT_CUTTING)
            heads = decision.quality.heads
            probabilities = dict(heads[head].probabilities) if heads else {UNKNOWN: 1.0}
            predicted.append(max(probabilities, key=probabilities.__getitem__))
        labels = {cut.quality.heads[head].label for cut in outputs.cuts if cut.quality.heads}
        cuts_right.append(labels == {measured})
    cutting = [i for i, name in enumerate(truth) if name != NOT_CUTTING]
    return {
        "window_f1": macro_f1(truth, predicted),
        "window_f1_while_cutting": macro_f1(
            [truth[i] for i in cutting], [predicted[i] for i in cutting]
        ),
        "accuracy_per_recording": share(cuts_right),
        "unjudged_share": share([name == UNKNOWN for name in predicted]),
    }
