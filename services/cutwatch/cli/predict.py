"""`cutwatch predict`: one verdict for each recording."""

import sys
from pathlib import Path

from cutwatch.cli.printing import print_json, stderr, stdout
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.recording import RecordingError
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.plant import plant_for
from cutwatch.training.offline import OfflineJudge
from cutwatch.training.verdicts import Verdict, verdict_of


def run(bundle: Path, data: Path, rate_hz: float | None, as_json: bool) -> None:
    judge = OfflineJudge(plant_for([read_bundle(bundle)]))
    measure = "vb_mm" if judge.profile.wear else "score"
    entries = find_entries(data)
    width = max(len(entry.name) for entry in entries)
    unread = without_rate = 0
    for entry in entries:
        try:
            recording = entry.read(rate_hz)
            verdict = verdict_of(judge.profile, judge.judge(recording))
            without_rate += recording.rate_hz is None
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
    if without_rate:
        model_hz = judge.profile.layout.fastest.rate_hz
        stderr.print(f"Took the model's {model_hz:g} Hz for {without_rate} with no stated rate.")
    if judge.profile.settings.simulated:
        stderr.print("This bundle was trained on simulated data.")
    if unread:
        sys.exit(1)


def _words(verdict: Verdict, measure: str) -> str:
    if verdict[measure] is None:
        return str(verdict["reason"])
    cuts = [", ".join(map(" ".join, cut.items())) for cut in verdict.get("cuts", [])]
    return "; ".join([f"{measure} {verdict[measure]:.3f}", *cuts])
