"""Scores a bundle on the recordings of a data set that its training never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from cutwatch.runtime.bundles import Bundle
from cutwatch.runtime.trained import least_profile
from cutwatch.training.cases import Cases, merged
from cutwatch.training.corpus import Corpus, Reader, filled_in, labelled_entries
from cutwatch.training.history import History, read_history
from cutwatch.training.job import Job, TrainingError, steps
from cutwatch.training.matching import matched
from cutwatch.training.tallies import Tally

SHOWN_RECORDINGS = 6


@dataclass(frozen=True)
class Evaluated:
    bundle: Bundle[Any]
    history: History
    corpus: Corpus
    basis: str
    """In words: what the scores are of."""
    tallies: list[Tally]
    scored: list[int]
    shown: list[int]
    """The recordings that are worth a look."""
    label_columns: list[str]
    notes: list[str]


def evaluate(bundle: Bundle[Any], job: Job) -> Evaluated:
    manifest, history = bundle.manifest, read_history(bundle)
    scoring = import_module(f"cutwatch.training.{manifest.kind}.scoring")
    columns = scoring.label_columns(manifest)
    entries = filled_in(job, labelled_entries(job), columns)
    reader, fingerprints = Reader(job), []
    profile = least_profile([bundle])
    for entry in steps(entries, "Reading"):
        recording = reader.read(entry)
        fitting, _ = matched([bundle], recording)  # a misfit shows before the long part
        profile = profile if recording.named else fitting
        profile = profile.model_copy(update={"simulated": profile.simulated or recording.simulated})
        fingerprints.append(recording.fingerprint())
    corpus = Corpus(entries, profile, reader, fingerprints, [])
    seen = set(history.seen)
    unseen = [index for index, mark in enumerate(fingerprints) if mark not in seen]
    if not unseen:
        basis = (
            "The bundle was trained on all of these recordings, so the scores are those from its "
            f"training, on what was kept out: {manifest.evaluation.split}."
        )
        shown = _spread(range(len(entries)), SHOWN_RECORDINGS)
        return Evaluated(
            bundle, history, corpus, basis, history.tallies, [], shown, columns, job.notes
        )
    cases = merged(scoring.cases_of(bundle, corpus, unseen))
    if not cases:
        raise TrainingError(f"{job.data} has no measured cut to score.")
    basis = f"The scores are of the {len(unseen)} recordings that the bundle was not trained on."
    if skipped := len(entries) - len(unseen):
        basis += f" The other {skipped} shaped the model, and are left out."
    tallies = [scoring.tally(manifest, each) for each in cases]
    shown = _telling(cases[0])
    return Evaluated(bundle, history, corpus, basis, tallies, unseen, shown, columns, job.notes)


def _spread(indexes: Sequence[int], count: int) -> list[int]:
    places = np.linspace(0, len(indexes) - 1, min(count, len(indexes))).round().astype(int)
    return [indexes[place] for place in places]


def _telling(cases: Cases) -> list[int]:
    """Mistakes first, and then right verdicts of each class."""
    wrong = cases.truth != cases.predicted
    picks = _spread(cases.recordings[wrong].tolist(), SHOWN_RECORDINGS // 2)
    kinds = np.unique(cases.truth)
    for kind in kinds:
        right = cases.recordings[~wrong & (cases.truth == kind)].tolist()
        picks += _spread(right, max(1, SHOWN_RECORDINGS // 2 // len(kinds)))
    return list(dict.fromkeys(picks))
