"""`train quality`."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutwatch.cnn_quality.network import MIN_WINDOW, PREPROCESSING
from cutwatch.runtime.bundles import NOT_CUTTING, OUT_OF_RANGE, Head, QualityManifest
from cutwatch.runtime.loaded import check_accept
from cutwatch.runtime.windows import Windowing
from cutwatch.training.cases import Cases, merged
from cutwatch.training.corpus import Corpus, filled_in, labelled_entries, survey
from cutwatch.training.export import UNSCORED, Trained, on_trial
from cutwatch.training.history import History
from cutwatch.training.job import Job, TrainingError, steps
from cutwatch.training.networks import device_of, weights_of
from cutwatch.training.passes import Pass, by_recording, segmented
from cutwatch.training.pools import Pool, joined, share_of
from cutwatch.training.quality import fitting, scoring
from cutwatch.training.quality.heads import UNMEASURED, class_index, heads_of
from cutwatch.training.quality.labels import labelled_windows
from cutwatch.training.splits import FIFTHS, Plan, grouped_plan, paper_plan

WINDOW = 500
STEP = 100
MAX_WINDOW = 20_000  # the dense layer grows with it, to 250 MB


def train(job: Job) -> Trained:
    if not MIN_WINDOW <= (job.window or WINDOW) <= MAX_WINDOW:
        raise TrainingError(f"--window must be from {MIN_WINDOW} to {MAX_WINDOW}.")
    device_of(job)
    entries = labelled_entries(job)
    heads = heads_of(job.heads, [row for entry in entries for row in entry.rows])
    corpus = survey(job, filled_in(job, entries, [head.name for head in heads]))
    check_accept(job.data.name, corpus.profile, heads)
    corpus, passes = segmented(job, corpus, idle_expected=not all(head.labels for head in heads))
    passes = [p for p in passes if any(class_index(h, p.regions) != UNMEASURED for h in heads)]
    plan = None if job.paper_split else _plan(job, corpus, passes, heads)
    seen_passes = [passes[unit] for unit in plan.splits[-1].seen] if plan else passes
    seen = sorted({one.recording for one in seen_passes})
    corpus = corpus.having_learned(seen)
    windowing = Windowing(job.window or WINDOW, job.step or STEP)
    manifest = QualityManifest(
        signals=corpus.profile.signals(),
        inputs=corpus.network_inputs(job, corpus.profile.channels, windowing),
        window=windowing.window,
        step=windowing.step,
        preprocessing=PREPROCESSING,
        heads=heads,
        evaluation=UNSCORED,
    )
    pool = joined(_pools(corpus, passes, manifest))
    plan = plan or paper_plan(job, len(pool))
    cases: list[Cases] = []
    for split in plan.splits:
        rows = [s if job.paper_split else pool.rows_of(s) for s in (split.train, split.validation)]
        network, curve = fitting.fit(job, manifest, pool, *rows)
        weights = weights_of(network, manifest)
        with on_trial(manifest, weights) as bundle:
            if job.paper_split:
                cases += scoring.cases_of_windows(bundle, pool[split.test])
            else:
                cases += scoring.cases_of_passes(bundle, corpus, [passes[i] for i in split.test])
    _note_untaught(job, heads, pool.classes[rows[0]])
    history = History(
        seen=[corpus.fingerprints[index] for index in seen],
        tallies=[scoring.tally(manifest, each) for each in merged(cases)],
        curves=[curve],
        notes=job.notes,
    )
    return Trained(manifest, weights, corpus.profile, history, plan.words, corpus.others(seen))


def _plan(job: Job, corpus: Corpus, passes: Sequence[Pass], heads: Sequence[Head]) -> Plan:
    """By recording or, where a few recordings hold all the passes, by pass."""
    recordings = corpus.groups(None, [one.recording for one in passes])
    each = [f"{name} {one.cut.start}" for name, one in zip(recordings, passes, strict=True)]
    by_pass = len(set(recordings)) < min(max(FIFTHS, job.folds or 0), len(set(each)))
    units = each if by_pass else recordings
    groups = [one.group(job.group_by) for one in passes] if job.group_by else units
    # Named classes are few, and each should be on every side. Ranges may be rare.
    strata = [1 + class_index(heads[0], p.regions) if heads[0].labels else 0 for p in passes]
    return grouped_plan(job, groups, units, strata, "pass" if by_pass else "recording")


def _pools(corpus: Corpus, passes: Sequence[Pass], manifest: QualityManifest) -> Iterator[Pool]:
    most = share_of(manifest, len(passes))
    for index, numbered in steps(by_recording(passes), "Windowing"):
        scan = corpus.scan(index)
        yield from (labelled_windows(scan, one, unit, manifest, most) for unit, one in numbered)


def _note_untaught(job: Job, heads: Sequence[Head], classes: np.ndarray) -> None:
    for head, taught in zip(heads, classes.T, strict=True):
        impossible = {NOT_CUTTING, OUT_OF_RANGE} if head.labels else {NOT_CUTTING}
        lacking = [c for i, c in enumerate(head.classes) if i not in taught and c not in impossible]
        if lacking:
            job.note(
                f"No training pass has {head.name} {' or '.join(lacking)}, "
                "so the model cannot recognise such a part."
            )
