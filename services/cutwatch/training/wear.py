"""Trains the wear SVM on cuts with measured flank wear."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cutwatch.feature_extraction.features import NAMES, extract
from cutwatch.gateway.feeds import block_hops
from cutwatch.recordings.datasets import Entry, read_labels
from cutwatch.runtime.bundles import Bundle, Evaluation, WearManifest, write_bundle
from cutwatch.tool_wear_classifier.svm import CLASSES, Array, WearSvm, wear_classes
from cutwatch.training import svm_fitting
from cutwatch.training.corpus import Corpus, Example, load_corpus
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.scores import share
from cutwatch.training.splits import groups_of

MIN_GROUPS = 3
MIN_CUT_SAMPLES = 64
MAX_VB_MM = 5
# A model that reads a sensor which fails more often than this would too often have no verdict.
MAX_FAULTY_SHARE = 0.05
UNJUDGED = -1


def train(job: Job) -> Bundle[Any]:
    entries = read_labels(job.data)
    vb_mm = np.array([_flank_wear(entry) for entry in entries])
    group_by = job.group_by or ("tool" if "tool" in entries[0].cells else None)
    groups = np.array(groups_of(entries, group_by))
    corpus = load_corpus(job, entries, range(len(entries)))
    spans = [_judged_hops(corpus, example) for example in corpus.examples]
    faulty = [
        {channel for hop, channel, _ in example.faults if hop in span}
        for example, span in zip(corpus.examples, spans, strict=True)
    ]
    wanted = _candidates(job, corpus, faulty)
    sound = np.array([not channels & wanted.keys() for channels in faulty])
    _check_enough(vb_mm[sound], groups[sound], group_by)
    table = np.array(
        [
            _features(corpus, corpus.examples[i], spans[i], wanted)
            for i in job.steps(np.flatnonzero(sound).tolist(), "Extracting features")
        ]
    )

    def fitted(rows: Any) -> tuple[list[int], WearSvm]:
        x, y, among = table[rows], vb_mm[sound][rows], groups[sound][rows]
        columns = list(range(x.shape[1]))
        columns = columns if job.features else svm_fitting.select_features(x, y, among)
        return columns, svm_fitting.tune_and_fit(x[:, columns], y, among)

    # Selection and tuning are redone inside each fold, so the scores are of the whole method.
    classes, estimates_mm = np.full(len(entries), UNJUDGED), np.full(len(entries), np.nan)
    folds = svm_fitting.folds_of(groups[sound])
    for kept, left_out in job.steps(folds, "Cross-validating"):
        columns, model = fitted(kept)
        places = np.flatnonzero(sound)[left_out]
        probabilities, estimates_mm[places] = model.predict(table[left_out][:, columns])
        classes[places] = probabilities.argmax(axis=1)
    columns, model = fitted(slice(None))
    names = [(channel, name) for channel, its_names in wanted.items() for name in its_names]
    chosen: dict[str, list[str]] = {}
    for channel, name in (names[column] for column in columns):
        chosen.setdefault(channel, []).append(name)
    words = (
        f"{len(folds)} folds by {group_by or 'recording'}; the bundle is then fitted on all cuts"
    )
    manifest = WearManifest(
        signals=corpus.signals,
        inputs=list(chosen),
        features=list(chosen.values()),
        min_cut_s=min(map(len, spans)) * corpus.layout.hop_s / 2,
        evaluation=Evaluation(split=words, scores=_scores(vb_mm, classes, estimates_mm)),
    )
    return write_bundle(job.out, manifest, model.to_bytes())


def _flank_wear(entry: Entry) -> float:
    if not 0 <= (vb_mm := entry.number("vb_mm")) <= MAX_VB_MM:
        raise TrainingError(f"{entry.where}: vb_mm is {vb_mm:g}; give it in mm, up to {MAX_VB_MM}.")
    return vb_mm


def _judged_hops(corpus: Corpus, example: Example) -> range:
    """Wear is measured after a recording's last cut, and judged from that cut's last block."""
    span = example.cuts[-1] if example.cuts else range(0)
    if len(span) * corpus.layout.fastest.samples_per_hop < MIN_CUT_SAMPLES:
        raise TrainingError(
            f"{example.entry.path} does not end with a cut of {MIN_CUT_SAMPLES} samples or more; "
            "check the profile's segmentation."
        )
    return span[-block_hops(corpus.layout, corpus.signals.block_s) :]


def _candidates(job: Job, corpus: Corpus, faulty: Sequence[set[str]]) -> dict[str, list[str]]:
    """The features to compute, by channel."""
    wanted: dict[str, list[str]] = {}
    for feature in dict.fromkeys(job.features):
        channel, _, name = feature.rpartition(".")
        if name not in NAMES:
            raise TrainingError(f"Feature {feature} must be CHANNEL.NAME, with one of {NAMES}.")
        wanted.setdefault(corpus.inputs([channel])[0], []).append(name)
    if wanted or job.channels:
        return wanted or {channel: list(NAMES) for channel in corpus.inputs(job.channels)}
    for channel in corpus.names:
        count = sum(channel in channels for channels in faulty)
        if count > MAX_FAULTY_SHARE * len(faulty):
            job.console.print(f"Leaving out {channel}: it has a sensor fault in {count} cuts.")
        else:
            wanted[channel] = list(NAMES)
    if not wanted:
        raise TrainingError("Every channel has sensor faults in too many cuts.")
    return wanted


def _check_enough(vb_mm: Array, groups: np.ndarray, group_by: str | None) -> None:
    if len(set(groups)) < MIN_GROUPS:
        raise TrainingError(
            f"Scoring by {group_by or 'recording'} needs at least {MIN_GROUPS} of them; "
            "add data, or accept flattering scores with --group-by file."
        )
    # A model that has never seen a worn tool would call every worn tool usable.
    if missing := [name for i, name in enumerate(CLASSES) if i not in wear_classes(vb_mm)]:
        raise TrainingError(f"No sound cut is {missing[0]}; the model needs all three classes.")


def _features(
    corpus: Corpus, example: Example, span: range, wanted: dict[str, list[str]]
) -> list[float]:
    group = corpus.layout.fastest
    rows = example.samples[group.edge(span.start) : group.edge(span.stop)]
    return [
        value
        for channel, names in wanted.items()
        for value in extract(rows[:, corpus.names.index(channel)], group.rate_hz, names)
    ]


def _scores(vb_mm: Array, classes: np.ndarray, estimates_mm: Array) -> dict[str, Any]:
    truth = wear_classes(vb_mm)
    red = truth == CLASSES.index("red")
    return {
        "accuracy": share((classes == truth).tolist()),
        "accuracy_of_commonest_class": share((truth == np.bincount(truth).argmax()).tolist()),
        "mean_vb_error_um": round(float(np.nanmean(np.abs(estimates_mm - vb_mm))) * 1000, 1),
        "red_cuts": int(red.sum()),
        "red_cuts_found": int((red & (classes == truth)).sum()),
        "critical_errors": int(((classes != UNJUDGED) & (np.abs(classes - truth) == 2)).sum()),
        "unjudged_share": share((classes == UNJUDGED).tolist()),
    }
