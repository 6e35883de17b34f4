"""Scores an anomaly bundle by recording, by second and by window."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutwatch.gateway.anomaly import hop_score
from cutwatch.gateway.observed import upper_count
from cutwatch.recordings.datasets import BAD, GOOD, LABEL, Entry
from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.graph import Graph
from cutwatch.training.anomaly.labels import CLASSES, classes_at, is_bad, labelled_windows
from cutwatch.training.cases import UNJUDGED, Cases, likeliest
from cutwatch.training.corpus import Corpus
from cutwatch.training.job import steps
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.pools import Pool
from cutwatch.training.roc import auc_of
from cutwatch.training.scan import Indexes
from cutwatch.training.tallies import Figure, Tally, tally_of
from cutwatch.training.trace import Trace
from cutwatch.training.verdicts import verdict_of
from cutwatch.v1 import decision_pb2 as pb

PER_RECORDING = "per_recording"
WINDOWS_PER_RECORDING = 500
HISTOGRAM_BINS = 50


def label_columns(manifest: AnomalyManifest) -> list[str]:
    return [LABEL]


def cases_of(
    bundle: Bundle[AnomalyManifest], corpus: Corpus, indexes: Sequence[int]
) -> Iterator[Cases]:
    manifest, judge, network = bundle.manifest, OfflineJudge(bundle), Graph(bundle)
    for index in steps(indexes, "Scoring"):
        entry, scan = corpus.entries[index], corpus.scan(index)
        trace = judge.judge(scan.recording)
        yield _per_recording(manifest, index, entry, trace)
        times_s = (np.array(trace.hops) + 0.5) * trace.hop_s
        scores = np.array([trace.scores, *trace.channel_scores.values()]).T
        recordings, seconds = np.full(len(times_s), index), times_s.astype(np.int64)
        yield _per_second(manifest, recordings, seconds, classes_at(entry, times_s), scores)
        pool = labelled_windows(scan, entry, index, manifest, WINDOWS_PER_RECORDING)
        yield _cases("per_window", manifest, pool.recordings, pool.classes, scored(network, pool))


def cases_of_windows(bundle: Bundle[AnomalyManifest], pool: Pool) -> Iterator[Cases]:
    """Under the paper's split, a second has only its windows that were kept out."""
    scores = scored(Graph(bundle), pool)
    yield _per_second(bundle.manifest, pool.recordings, pool.seconds, pool.classes, scores)
    yield _cases("per_window", bundle.manifest, pool.recordings, pool.classes, scores)


def scored(network: Graph, pool: Pool) -> np.ndarray:
    """For each window, the score of all axes and then that of each."""
    scores = np.full((len(pool), 1 + pool.windows.shape[1]), np.nan)
    if pool.sound.any():
        axes = network.run(pool.windows[pool.sound]).tolist()
        scores[pool.sound] = [[hop_score(row), *row] for row in axes]
    return scores


def _per_recording(manifest: AnomalyManifest, index: int, entry: Entry, trace: Trace) -> Cases:
    verdict, bad = verdict_of(manifest, trace), is_bad(entry)
    from_s = entry.rows[0].optional_number("fault_start_s") or 0
    score = np.nan if verdict["score"] is None else verdict["score"]
    predicted = CLASSES.index(verdict["verdict"]) if verdict["verdict"] in CLASSES else UNJUDGED
    values = {
        "alarms": len(trace.alarms_s),
        "to_alarm_s": next((at_s - from_s for at_s in trace.alarms_s if at_s > from_s), np.nan),
        "hours": len(trace.hops) * trace.hop_s / 3600,
        "hops": len(trace.hops),
        "anomalous": trace.regions.count(pb.REGION_ANOMALOUS),
        "unclear": trace.regions.count(pb.REGION_BOUNDARY),
    }
    return Cases(
        PER_RECORDING,
        CLASSES,
        recordings=np.array([index]),
        truth=np.array([int(bad)]),
        predicted=np.array([predicted]),
        probabilities=np.array([[1 - score, score]]),
        values={name: np.array([value]) for name, value in values.items()},
    )


def _per_second(
    manifest: AnomalyManifest,
    recordings: Indexes,
    seconds: Indexes,
    classes: Indexes,
    scores: np.ndarray,
) -> Cases:
    keys, places = np.unique(np.c_[recordings, seconds], axis=0, return_inverse=True)
    sums = np.zeros((len(keys), 1 + scores.shape[1]))
    np.add.at(sums, places, np.c_[classes, scores])
    means = sums / np.bincount(places)[:, None]
    truth = (means[:, 0] >= 0.5).astype(np.int64)
    return _cases("per_second", manifest, keys[:, 0], truth, means[:, 1:])


def _cases(
    name: str, manifest: AnomalyManifest, recordings: Indexes, truth: Indexes, scores: np.ndarray
) -> Cases:
    probabilities = np.c_[1 - scores[:, 0], scores[:, 0]]
    values = {"axes": scores[:, 1:], "unclear": np.abs(scores[:, 0] - 0.5) <= manifest.epsilon}
    return Cases(name, CLASSES, recordings, truth, likeliest(probabilities), probabilities, values)


def tally(manifest: AnomalyManifest, cases: Cases) -> Tally:
    if cases.name == PER_RECORDING:
        return tally_of(cases, _alarm_figures(cases))
    bad, clear = cases.truth == 1, ~cases.values["unclear"]
    guess = max(bad.mean(), 1 - bad.mean())
    figures = {"boundary_share": Figure(1 - clear.mean())}
    if clear.any():
        right = cases.predicted[clear] == cases.truth[clear]
        figures["accuracy_outside_boundary"] = Figure(right.mean(), guess)
    for name, scores in zip(manifest.inputs, cases.values["axes"].T, strict=True):
        if bad.any() and not bad.all():
            figures[f"auc_on_{name}"] = Figure(auc_of(bad, scores), 0.5)
        right = np.where(bad, scores > 0.5, scores <= 0.5)
        figures[f"accuracy_on_{name}"] = Figure(right.mean(), guess)
    scores = cases.probabilities[:, 1]
    histograms = {
        name: np.histogram(scores[cases.truth == kind], HISTOGRAM_BINS, (0, 1))[0].tolist()
        for kind, name in enumerate(CLASSES)
    }
    return tally_of(cases, figures).model_copy(update={"histograms": histograms})


def _alarm_figures(cases: Cases) -> dict[str, Figure]:
    figures = {}
    for kind in np.unique(cases.truth):
        name = CLASSES[kind]
        values = {key: each[cases.truth == kind] for key, each in cases.values.items()}
        figures[f"{name}_with_alarm"] = Figure((values["alarms"] > 0).mean())
        if name == GOOD and (hours := values["hours"].sum()):
            alarms = int(values["alarms"].sum())
            figures["good_hours"] = Figure(hours)
            figures["false_alarms_per_hour"] = Figure(alarms / hours)
            figures["false_alarms_per_hour_at_most"] = Figure(upper_count(alarms) / hours)
        elif name == BAD and np.isfinite(values["to_alarm_s"]).any():
            figures["median_s_to_alarm"] = Figure(np.nanmedian(values["to_alarm_s"]))
            figures["longest_s_to_alarm"] = Figure(np.nanmax(values["to_alarm_s"]))
        for region in ("anomalous", "unclear"):
            share = values[region].sum() / max(1, values["hops"].sum())
            figures[f"{name}_hops_{region}"] = Figure(share)
    return figures
