"""`train anomaly`."""

from dataclasses import replace

import numpy as np

from cutwatch.recordings.datasets import LABEL
from cutwatch.roughlstm_anomaly.network import PREPROCESSING
from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.graph import Graph
from cutwatch.runtime.windows import Windowing
from cutwatch.training.anomaly import fitting, scoring, thresholds
from cutwatch.training.anomaly.baselines import NETWORKS
from cutwatch.training.anomaly.labels import is_bad, labelled_windows
from cutwatch.training.cases import Cases, merged
from cutwatch.training.corpus import VIBRATION_NAME, Corpus, filled_in, labelled_entries, survey
from cutwatch.training.export import UNSCORED, Trained, on_trial
from cutwatch.training.history import History
from cutwatch.training.job import Job, TrainingError, steps
from cutwatch.training.networks import device_of, weights_of
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.pools import Pool, joined, share_of
from cutwatch.training.scan import Indexes
from cutwatch.training.splits import grouped_plan, paper_plan

ROUGH = "roughlstm"
WINDOW = 50
MIN_WINDOW = 16
NO_BOUNDARY = 1e-6


def train(job: Job) -> Trained:
    if (job.model or ROUGH) not in NETWORKS:
        raise TrainingError(f"--model must be one of {', '.join(NETWORKS)}.")
    if (job.window or WINDOW) < MIN_WINDOW:
        raise TrainingError(f"--window must be {MIN_WINDOW} or more.")
    device_of(job)
    entries = filled_in(job, labelled_entries(job), [LABEL])
    bad = [int(is_bad(entry)) for entry in entries]
    if all(bad) or not any(bad):
        raise TrainingError(f"{job.data} needs both good and bad recordings.")
    corpus, everything = survey(job, entries), range(len(entries))
    groups, units = (corpus.groups(column, everything) for column in (job.group_by, None))
    plan = None if job.paper_split else grouped_plan(job, groups, units, bad, "recording")
    seen = plan.splits[-1].seen.tolist() if plan else list(everything)
    corpus = corpus.having_learned(seen)
    blank = _manifest(job, corpus)
    most = share_of(blank, len(entries))
    pool = joined(
        labelled_windows(corpus.scan(i), entries[i], i, blank, most)
        for i in steps(everything, "Windowing")
    )
    plan = plan or paper_plan(job, len(pool))
    cases: list[Cases] = []
    for split in plan.splits:
        rows = [s if job.paper_split else pool.rows_of(s) for s in (split.train, split.validation)]
        network, curve = fitting.fit(job, NETWORKS[blank.model], pool, *rows)
        weights = weights_of(network, blank)
        with on_trial(blank, weights) as bundle:
            if job.paper_split:
                manifest = _tuned_on_windows(job, bundle, pool[split.validation])
                tuned = replace(bundle, manifest=manifest)
                cases += scoring.cases_of_windows(tuned, pool[split.test])
            else:
                manifest = _tuned_on_recordings(job, bundle, corpus, split.validation)
                tuned = replace(bundle, manifest=manifest)
                cases += scoring.cases_of(tuned, corpus, split.test.tolist())
    history = History(
        seen=[corpus.fingerprints[index] for index in sorted(seen)],
        tallies=[scoring.tally(manifest, each) for each in merged(cases)],
        curves=[curve],
        notes=job.notes,
    )
    return Trained(manifest, weights, corpus.profile, history, plan.words, corpus.others(seen))


def _manifest(job: Job, corpus: Corpus) -> AnomalyManifest:
    waveforms = [channel for channel in corpus.profile.channels if channel.kind == "waveform"]
    if not waveforms and not job.channels:
        raise TrainingError("No channel is a waveform; name the ones to use with --channel.")
    usual = [channel for channel in waveforms if VIBRATION_NAME.search(channel.name)] or waveforms
    window = job.window or WINDOW
    windowing = Windowing(window, job.step or window // 2)
    return AnomalyManifest(
        signals=corpus.profile.signals(),
        inputs=corpus.network_inputs(job, usual, windowing),
        window=windowing.window,
        step=windowing.step,
        preprocessing=PREPROCESSING,
        model=job.model or ROUGH,
        evaluation=UNSCORED,
    )


def _epsilon(job: Job, good_scores: np.ndarray) -> float:
    if job.epsilon:
        return job.epsilon
    rough = job.model in (None, ROUGH)
    return thresholds.calibrated_epsilon(good_scores) if rough else NO_BOUNDARY


def _tuned_on_windows(job: Job, bundle: Bundle[AnomalyManifest], pool: Pool) -> AnomalyManifest:
    scores = scoring.scored(Graph(bundle), pool[pool.classes == 0])[:, 0]
    return bundle.manifest.model_copy(update={"epsilon": _epsilon(job, scores)})


def _tuned_on_recordings(
    job: Job, bundle: Bundle[AnomalyManifest], corpus: Corpus, indexes: Indexes
) -> AnomalyManifest:
    judge = OfflineJudge(bundle)
    traces = {i: judge.judge(corpus.read(i)) for i in steps(indexes.tolist(), "Setting thresholds")}
    good = [trace for index, trace in traces.items() if not is_bad(corpus.entries[index])]
    bad = [trace for index, trace in traces.items() if is_bad(corpus.entries[index])]
    update = {
        "epsilon": _epsilon(job, np.concatenate([trace.scores for trace in good])),
        **thresholds.good_walk(good),
        "recording_score": thresholds.recording_score(good, bad),
    }
    return bundle.manifest.model_copy(update=update)
