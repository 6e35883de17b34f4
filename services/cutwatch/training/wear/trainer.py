"""`train wear`."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from cutwatch.runtime.bundles import WearManifest, WearModelName, Weights
from cutwatch.tool_wear_classifier.classes import CLASSES, wear_classes
from cutwatch.training.corpus import Corpus, filled_in, labelled_entries, survey
from cutwatch.training.export import UNSCORED, Trained
from cutwatch.training.history import Curve, History
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.passes import segmented
from cutwatch.training.splits import grouped_folds
from cutwatch.training.wear import candidates, scoring
from cutwatch.training.wear.labels import COLUMNS, Measured, flank_wear, measured_cuts
from cutwatch.training.wear.table import LEAST_SAMPLES, MIN_FRAMES, Table, build_table, shortest_s
from cutwatch.training.wear.validation import folds_of
from cutwatch.training.wear.workers import spread

MODELS: tuple[WearModelName, ...] = get_args(WearModelName)
FOLDS = 10
MIN_GROUPS = 3
CURVE_SHARES = (0.25, 0.5, 0.75, 1)


def train(job: Job) -> Trained:
    names = _asked_models(job)
    entries = filled_in(job, labelled_entries(job), COLUMNS)
    known_mm = [vb for e in entries for row in e.rows if (vb := flank_wear(row)) is not None]
    _check_classes(known_mm, "cut")
    corpus, passes = segmented(job, survey(job, entries), idle_expected=False)
    corpus, cuts = corpus.having_learned(range(len(entries))), measured_cuts(passes)
    by, groups = _groups(job, corpus, cuts)
    whole_table = build_table(job, corpus, cuts, groups, with_frames="lstm" in names)
    names = _possible_models(job, names, whole_table)
    sound = np.flatnonzero(whole_table.sound)
    table = whole_table[sound]
    _check_classes(table.vb_mm.tolist(), "cut that is free of sensor faults")

    # Selection, tuning and picking are redone inside each fold, so the scores are of all of it.
    classes = wear_classes(table.vb_mm)
    folds = grouped_folds(table.groups, classes, job.folds or FOLDS, job.seed, whole=True)
    tasks = [(job, names, table[kept], table[left_out]) for kept, left_out in folds]
    estimates = {name: np.full((len(cuts), 4), np.nan) for name in ("per_cut", *names)}
    for (_, left_out), (pick, of_models) in zip(
        folds, spread(candidates.tried, tasks, "Cross-validating"), strict=True
    ):
        estimates["per_cut"][sound[left_out]] = of_models[pick]
        for name, values in of_models.items():
            estimates[name][sound[left_out]] = values
    best = candidates.best(table.vb_mm, {name: estimates[name][sound] for name in names})
    fitted = candidates.fit(job, best, table)
    wanted = fitted.reads(table)
    manifest = WearManifest(
        signals=corpus.profile.signals(),
        inputs=list(wanted),
        weights="model.onnx" if best == "lstm" else "model.safetensors",
        model=best,
        frames=table.framed.frames if best == "lstm" else 1,
        features=list(wanted.values()),
        min_cut_s=_min_cut_s(corpus, cuts),
        evaluation=UNSCORED,
    )
    recordings = np.array([cut.one.recording for cut in cuts])
    tallies = [
        scoring.tally(manifest, scoring.cases_from(name, recordings, whole_table.vb_mm, values))
        for name, values in estimates.items()
    ]
    history = History(
        seen=corpus.fingerprints,
        tallies=tallies[:1],
        curves=[_learning_curve(job, best, table)],
        candidates=tallies[1:] if len(names) > 1 else [],
        notes=job.notes,
    )
    words = f"{len(folds)} folds by {by}; the bundle is then fitted on all cuts"
    words = f"the paper's, which flatters: {words}" if job.paper_split else words
    weights = Weights(fitted.model.to_bytes())
    return Trained(manifest, weights, corpus.profile, history, words, [])


def _asked_models(job: Job) -> list[WearModelName]:
    # The LSTM needs the same features of every channel.
    allowed = [name for name in MODELS if name != "lstm" or not job.features]
    if job.model not in (None, *allowed):
        raise TrainingError(f"--model must be one of {', '.join(allowed)}.")
    if job.device != "cpu":
        from cutwatch.training.networks import device_of  # brings torch

        device_of(job)
    return [name for name in allowed if job.model in (None, name)]


def _possible_models(job: Job, names: list[WearModelName], table: Table) -> list[WearModelName]:
    if "lstm" not in names or table.framed.wanted:
        return names
    words = f"The LSTM needs cuts of {MIN_FRAMES * LEAST_SAMPLES} samples or more"
    if job.model:
        raise TrainingError(f"{words}; choose another --model.")
    job.note(f"{words}, and is not tried.")
    return [name for name in names if name != "lstm"]


def _check_classes(vb_mm: Sequence[float], what: str) -> None:
    # A model that has never seen a worn tool would call every worn tool usable.
    classes = wear_classes(np.array(vb_mm))
    if missing := [name for index, name in enumerate(CLASSES) if index not in classes]:
        raise TrainingError(f"No {what} is {missing[0]}; the model needs all three classes.")


def _groups(job: Job, corpus: Corpus, cuts: Sequence[Measured]) -> tuple[str, list[str]]:
    recordings = corpus.groups(None, [cut.one.recording for cut in cuts])
    column = job.group_by or ("tool" if any(e.cell("tool") for e in corpus.entries) else None)
    if job.paper_split:
        by, groups = "cut", [f"{n} {c.one.cut}" for n, c in zip(recordings, cuts, strict=True)]
    elif column:
        by, groups = column, [cut.one.group(column) for cut in cuts]
    else:
        by, groups = "recording", recordings
        job.note("With no tool column, near copies of a cut are on both sides: the scores flatter.")
    if len(set(groups)) < MIN_GROUPS:
        raise TrainingError(
            f"Scoring by {by} needs at least {MIN_GROUPS} of them; "
            "add data, or accept flattering scores with --split paper."
        )
    return by, groups


def _min_cut_s(corpus: Corpus, cuts: Sequence[Measured]) -> float:
    """Half of the shortest, in whole hops and rounded up."""
    hop_s = corpus.profile.hop_ms / 1000
    return round((round(shortest_s(corpus, cuts) / hop_s) + 1) // 2 * hop_s, 3)


def _learning_curve(job: Job, name: WearModelName, table: Table) -> Curve:
    """Whether more tools would help: each point trains on more of the groups."""
    folds = folds_of(table.groups, candidates.INNER_FOLDS)
    ranks = np.unique(table.groups, return_inverse=True)[1]
    ranks = np.random.default_rng(job.seed).permutation(ranks.max() + 1)[ranks]
    tasks = [
        (job, name, table[kept[ranks[kept] <= np.quantile(ranks[kept], share)]], table[left_out])
        for share in CURVE_SHARES
        for kept, left_out in folds
    ]
    results = np.array(spread(_accuracies, tasks, "Learning curve"))
    cuts, *lines = results.reshape(len(CURVE_SHARES), len(folds), 3).mean(axis=1).T.tolist()
    return Curve(
        title=f"Accuracy of {name}, by amount of data",
        x_label="Training cuts",
        y_label="Accuracy",
        x=cuts,
        lines=dict(zip(("training", "validation"), lines, strict=True)),
    )


def _accuracies(job: Job, name: WearModelName, kept: Table, left_out: Table) -> list[float]:
    fitted = candidates.fit(job, name, kept)
    rights = (
        fitted.estimates(side)[:, :-1].argmax(axis=1) == wear_classes(side.vb_mm)
        for side in (kept, left_out)
    )
    return [len(kept.vb_mm), *(right.mean() for right in rights)]
