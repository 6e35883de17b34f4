"""Scores a quality bundle, head by head, by pass and by window."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutwatch.runtime.bundles import NOT_CUTTING, Bundle, Head, QualityManifest
from cutwatch.runtime.graph import Graph
from cutwatch.training.cases import Cases, likeliest
from cutwatch.training.corpus import Corpus
from cutwatch.training.job import steps
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.passes import Pass, by_recording, find_passes
from cutwatch.training.pools import Pool
from cutwatch.training.quality.heads import UNMEASURED, class_index
from cutwatch.training.quality.labels import labelled_windows
from cutwatch.training.scan import Indexes
from cutwatch.training.tallies import Tally, beside_guess, confusion_of, macro_f1, tally_of
from cutwatch.v1.decision_pb2 import CutReport

WINDOWS_PER_PASS = 2000


def label_columns(manifest: QualityManifest) -> list[str]:
    return [head.name for head in manifest.heads]


def cases_of(
    bundle: Bundle[QualityManifest], corpus: Corpus, indexes: Sequence[int]
) -> Iterator[Cases]:
    return cases_of_passes(bundle, corpus, find_passes(corpus, indexes))


def cases_of_passes(
    bundle: Bundle[QualityManifest], corpus: Corpus, passes: Sequence[Pass]
) -> Iterator[Cases]:
    manifest, judge = bundle.manifest, OfflineJudge(bundle)
    network = Graph(bundle)
    for index, numbered in steps(by_recording(passes), "Scoring"):
        scan = corpus.scan(index)
        reports = {report.start_hop: report for report in judge.judge(scan.recording).cuts}
        for unit, one in numbered:
            report = reports.get(one.cut.start, CutReport())
            yield from (_per_pass(head, one, report) for head in manifest.heads)
            pool = labelled_windows(scan, one, unit, manifest, WINDOWS_PER_PASS)
            yield from _per_window(manifest, network, pool)


def cases_of_windows(bundle: Bundle[QualityManifest], pool: Pool) -> Iterator[Cases]:
    return _per_window(bundle.manifest, Graph(bundle), pool)


def _per_pass(head: Head, one: Pass, report: CutReport) -> Cases:
    given = next((h.probabilities for h in report.quality.heads if h.name == head.name), None)
    probabilities = [given[name] if given else np.nan for name in head.classes]
    values = (one.recording, class_index(head, one.regions), probabilities)
    return _cases(head, "per_pass", *(np.array([value]) for value in values))


def _per_window(manifest: QualityManifest, network: Graph, pool: Pool) -> Iterator[Cases]:
    edges = np.cumsum([len(head.classes) for head in manifest.heads])
    probabilities = np.full((len(pool), edges[-1]), np.nan)
    if pool.sound.any():
        probabilities[pool.sound] = network.run(pool.windows[pool.sound])
    of_heads = np.split(probabilities, edges[:-1], axis=1)
    for head, truth, of_head in zip(manifest.heads, pool.classes.T, of_heads, strict=True):
        yield _cases(head, "per_window", pool.recordings, truth, of_head)


def _cases(
    head: Head, unit: str, recordings: Indexes, truth: Indexes, probabilities: np.ndarray
) -> Cases:
    kept = truth != UNMEASURED
    return Cases(
        f"{head.name}_{unit}",
        head.classes,
        recordings[kept],
        truth[kept],
        likeliest(probabilities[kept]),
        probabilities[kept],
    )


def tally(manifest: QualityManifest, cases: Cases) -> Tally:
    """Idle windows are easy and common, so F1 is also given without them."""
    cutting = cases.truth != cases.classes.index(NOT_CUTTING)
    if cutting.all() or not cutting.any():
        return tally_of(cases, {})
    confusion = confusion_of(cases.truth[cutting], cases.predicted[cutting], len(cases.classes))
    return tally_of(cases, {"macro_f1_while_cutting": beside_guess(macro_f1, confusion)})
