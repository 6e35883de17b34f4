"""One verdict for a whole recording."""

from typing import Any

from cutwatch.recordings.datasets import BAD, GOOD
from cutwatch.runtime.bundles import REJECTED, AnomalyManifest, Manifest, WearManifest
from cutwatch.training.trace import Trace
from cutwatch.v1 import decision_pb2 as pb

Verdict = dict[str, Any]

UNKNOWN = "unknown"


def verdict_of(manifest: Manifest, trace: Trace) -> Verdict:
    if isinstance(manifest, AnomalyManifest):
        verdict = _anomaly(trace, manifest.recording_score)
    else:
        verdict = _wear(trace) if isinstance(manifest, WearManifest) else _quality(trace)
    faults = list(trace.sensor_faults.values())
    return verdict | ({"sensor_faults": faults} if faults else {})


def wear_name(verdict: pb.WearVerdict) -> str:
    return pb.Wear.Name(verdict.wear).removeprefix("WEAR_").lower()


def _anomaly(trace: Trace, recording_score: float) -> Verdict:
    if not trace.hops:
        return {"verdict": UNKNOWN, "score": None, "reason": "it is shorter than one window"}
    score = trace.mean_score
    if trace.alarms_s or score > recording_score:
        return {"verdict": BAD, "score": score}
    if trace.obstacle:
        return {"verdict": UNKNOWN, "score": None, "reason": trace.obstacle}
    return {"verdict": GOOD, "score": score}


def _wear(trace: Trace) -> Verdict:
    """The tool's state after the last cut."""
    if not trace.cuts:
        return {"verdict": UNKNOWN, "vb_mm": None, "reason": trace.obstacle or "it has no cut"}
    last = trace.cuts[-1]
    if not last.HasField("wear"):
        return {"verdict": UNKNOWN, "vb_mm": None, "reason": trace.obstacle_among(last.reasons)}
    return {"verdict": wear_name(last.wear), "vb_mm": round(last.wear.vb_mm, 3)}


def _quality(trace: Trace) -> Verdict:
    """Bad if any cut is out of range, or of the class `bad`. The score is how likely that is."""
    heads = [head for cut in trace.cuts for head in cut.quality.heads]
    classes = [{head.name: head.label for head in cut.quality.heads} for cut in trace.cuts]
    chances = (sum(head.probabilities.get(name, 0) for name in REJECTED) for head in heads)
    score = max(chances, default=None)
    if any(head.label in REJECTED for head in heads):
        return {"verdict": BAD, "score": score, "cuts": classes}
    obstacle = trace.obstacle_among(reason for cut in trace.cuts for reason in cut.reasons)
    if obstacle or not trace.cuts:
        return {"verdict": UNKNOWN, "score": None, "reason": obstacle or "it has no cut"}
    return {"verdict": GOOD, "score": score, "cuts": classes}
