"""One verdict for a whole recording, from its decisions and cut reports."""

from collections.abc import Sequence
from typing import Any

from cutwatch.gateway.reasons import status_of
from cutwatch.runtime.bundles import OUT_OF_RANGE
from cutwatch.runtime.plant import LoadedProfile
from cutwatch.training.offline import Outputs
from cutwatch.v1 import decision_pb2 as pb

Verdict = dict[str, Any]


def verdict_of(profile: LoadedProfile, outputs: Outputs) -> Verdict:
    """The profile must have exactly one bundle."""
    if profile.anomaly:
        return _anomaly(outputs, profile.anomaly.manifest.recording_score)
    return _wear(outputs) if profile.wear else _quality(outputs)


def mean_score(decisions: Sequence[pb.Decision]) -> float:
    """A hop with no verdict counts as 0, so that the few that have one cannot speak for all."""
    return sum(decision.anomaly.score for decision in decisions) / max(1, len(decisions))


def _obstacle(verdicts: Sequence[pb.Decision | pb.CutReport]) -> str | None:
    reasons = (reason for verdict in verdicts for reason in verdict.reasons)
    return next((r.text for r in reasons if status_of(r) == pb.STATUS_CANNOT_JUDGE), None)


def _anomaly(outputs: Outputs, recording_score: float) -> Verdict:
    if not outputs.decisions:
        return {"verdict": "unknown", "score": None, "reason": "it is shorter than one window"}
    score = mean_score(outputs.decisions)
    if outputs.alarms or score > recording_score:
        return {"verdict": "bad", "score": score}
    if obstacle := _obstacle(outputs.decisions):
        return {"verdict": "unknown", "score": None, "reason": obstacle}
    return {"verdict": "good", "score": score}


def _wear(outputs: Outputs) -> Verdict:
    """The tool's state after the last cut."""
    last = outputs.cuts[-1:]
    if not last or not last[0].HasField("wear"):
        return {"verdict": "unknown", "vb_mm": None, "reason": _obstacle(last) or "it has no cut"}
    name = pb.Wear.Name(last[0].wear.wear).removeprefix("WEAR_").lower()
    return {"verdict": name, "vb_mm": round(last[0].wear.vb_mm, 3)}


def _quality(outputs: Outputs) -> Verdict:
    """Bad if any cut is out of range. The score is the highest probability of that."""
    cuts = outputs.cuts
    heads = [head for cut in cuts for head in cut.quality.heads]
    classes = [{head.name: head.label for head in cut.quality.heads} for cut in cuts]
    score = max((head.probabilities[OUT_OF_RANGE] for head in heads), default=None)
    if any(head.label == OUT_OF_RANGE for head in heads):
        return {"verdict": "bad", "score": score, "cuts": classes}
    if not cuts or _obstacle(cuts):
        return {"verdict": "unknown", "score": None, "reason": _obstacle(cuts) or "it has no cut"}
    return {"verdict": "good", "score": score, "cuts": classes}
