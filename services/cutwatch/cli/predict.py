"""`cutwatch predict`: one verdict for each recording."""

import sys
from pathlib import Path

from cutwatch.cli.printing import print_json, stderr, stdout
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.errors import RecordingError
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.engines import quickest_for
from cutwatch.training.corpus import Reader
from cutwatch.training.job import Job
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.verdicts import Verdict, verdict_of


def run(bundle: Path, data: Path, rate_hz: float | None, as_json: bool) -> None:
    model, reader = read_bundle(bundle), Reader(Job(data, rate_hz=rate_hz))
    manifest = model.manifest
    measure = "vb_mm" if manifest.kind == "wear" else "score"
    entries = find_entries(data)
    judge = OfflineJudge(model, quickest_for(entry.path for entry in entries))
    width = max(len(entry.name) for entry in entries)
    unread = 0
    for entry in entries:
        try:
            trace = judge.judge(reader.read(entry))
            verdict = verdict_of(manifest, trace)
            for note in trace.notes:
                stderr.print(f"{entry.name}: {note}")
        except RecordingError as error:  # one bad file must not cost the others their verdicts
            stderr.print(f"Error: {error}")
            verdict = {"verdict": "unknown", measure: None, "reason": str(error)}
            unread += 1
        if as_json:
            print_json({"file": entry.name, **verdict})
        else:
            stdout.print(
                f"{entry.name:<{width}}  {verdict['verdict']:<7}  {_words(verdict, measure)}"
            )
    if manifest.signals.simulated:
        stderr.print("This bundle was trained on simulated data.")
    if unread:
        sys.exit(1)


def _words(verdict: Verdict, measure: str) -> str:
    if verdict[measure] is None:
        return str(verdict["reason"])
    cuts = [", ".join(map(" ".join, cut.items())) for cut in verdict.get("cuts", [])]
    return "; ".join(
        [f"{measure} {verdict[measure]:.3f}", *cuts, *verdict.get("sensor_faults", [])]
    )
