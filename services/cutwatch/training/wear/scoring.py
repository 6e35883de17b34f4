"""Scores a wear bundle by cut."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutwatch.runtime.bundles import Bundle, WearManifest
from cutwatch.tool_wear_classifier.classes import CLASSES, Array, wear_classes
from cutwatch.training.cases import Cases, likeliest
from cutwatch.training.corpus import Corpus
from cutwatch.training.job import steps
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.passes import passes_of
from cutwatch.training.scan import Indexes
from cutwatch.training.tallies import Confusion, Figure, Tally, beside_guess, confusion_of, tally_of
from cutwatch.training.wear.labels import COLUMNS, measured_cuts


def label_columns(manifest: WearManifest) -> list[str]:
    return COLUMNS


def cases_of(
    bundle: Bundle[WearManifest], corpus: Corpus, indexes: Sequence[int]
) -> Iterator[Cases]:
    judge = OfflineJudge(bundle)
    for index in steps(indexes, "Scoring"):
        scan = corpus.scan(index)
        reports = judge.judge(scan.recording).cuts
        verdicts = {report.start_hop: report.wear for report in reports if report.HasField("wear")}
        for cut in measured_cuts(passes_of(corpus.entries[index], index, scan)):
            estimates = np.full((1, len(CLASSES) + 1), np.nan)
            if verdict := verdicts.get(cut.one.cut.start):
                estimates[0] = [*(verdict.probabilities[name] for name in CLASSES), verdict.vb_mm]
            yield cases_from("per_cut", np.array([index]), np.array([cut.vb_mm]), estimates)


def cases_from(name: str, recordings: Indexes, vb_mm: Array, estimates: Array) -> Cases:
    """`estimates` has three probabilities and VB for each cut, or NaN."""
    probabilities, values = estimates[:, :-1], {"measured": vb_mm, "estimated": estimates[:, -1]}
    truth = wear_classes(vb_mm)
    return Cases(name, CLASSES, recordings, truth, likeliest(probabilities), probabilities, values)


def critical_errors(confusion: Confusion) -> float:
    """Green for red, and red for green."""
    return float(confusion[0, 2] + confusion[2, 0])


def tally(manifest: WearManifest, cases: Cases) -> Tally:
    confusion = confusion_of(cases.truth, cases.predicted, len(CLASSES))
    figures = {
        "critical_errors": beside_guess(critical_errors, confusion),
        "red_cuts": Figure(confusion[2].sum()),
        "red_cuts_found": beside_guess(lambda counts: counts[2, 2], confusion),
    }
    pairs = np.c_[cases.values["measured"], cases.values["estimated"]]
    pairs = pairs[np.isfinite(pairs[:, 1])]
    if len(pairs):
        errors_um = (
            1000 * np.abs(pairs[:, 0] - guess).mean()
            for guess in (pairs[:, 1], np.median(pairs[:, 0]))
        )
        figures["mean_vb_error_um"] = Figure(*errors_um)
    estimates = [tuple(pair) for pair in pairs.round(4).tolist()]
    return tally_of(cases, figures).model_copy(update={"estimates": estimates})
