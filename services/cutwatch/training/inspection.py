"""What a recording holds, and how it would be cut up."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from cutwatch.recordings.recording import Recording, Signal
from cutwatch.runtime.profile import Profile, Rule
from cutwatch.training.corpus import channels_of
from cutwatch.training.noise import kind_of, measure_noise
from cutwatch.training.scan import Scan
from cutwatch.training.suggestions import suggest_rules
from cutwatch.v1 import decision_pb2 as pb

MAX_SUGGESTIONS = 3


@dataclass(frozen=True)
class Preview:
    profile: Profile
    scan: Scan
    suggestions: list[tuple[Rule, int]]
    """Each with the number of cuts that it finds."""


def channel_facts(signal: Signal) -> dict[str, Any]:
    known, total, low, high = 0, 0.0, np.inf, -np.inf
    for _, block in signal.values.blocks():
        values = block[np.isfinite(block)]
        known, total = known + len(values), total + float(values.sum(dtype=np.float64))
        low, high = values.min(initial=low), values.max(initial=high)
    return {
        "name": signal.name,
        "unit": signal.unit,
        "rate_hz": signal.rate_hz,
        "samples": len(signal.values),
        "missing": len(signal.values) - known,
        "mean": total / known if known else None,
        "min": float(low) if known else None,
        "max": float(high) if known else None,
    }


def preview(recording: Recording, given: Profile) -> Preview:
    """By the given profile's rule if it has one, and else by the first suggestion."""
    channels = given.channels or channels_of(recording)
    profile = given.model_copy(update={"channels": channels})
    kinds = [
        track.channel.model_copy(update={"kind": kind_of(measure_noise(track).repeats)})
        if "kind" not in track.channel.model_fields_set
        else track.channel
        for track in Scan(recording, profile).tracks
    ]

    @cache
    def scanned(rule: Rule) -> Scan:
        return Scan(recording, profile.model_copy(update={"channels": kinds, "segmentation": rule}))

    rules = suggest_rules(scanned(profile.segmentation))[:MAX_SUGGESTIONS]
    suggestions: list[tuple[Rule, int]] = [(r, n) for r in rules if (n := len(scanned(r).cuts))]
    if suggestions and "segmentation" not in given.model_fields_set:
        profile = profile.model_copy(update={"segmentation": suggestions[0][0]})
    return Preview(profile, scanned(profile.segmentation), suggestions)


def sensor_faults(scan: Scan) -> list[dict[str, Any]]:
    return [
        {
            "channel": track.channel.name,
            "code": pb.ReasonCode.Name(pb.ReasonCode.ValueType(code)),
            "share": count / scan.hops,
        }
        for track in scan.tracks
        for code, count in enumerate(np.bincount(track.faults).tolist())
        if code and count
    ]
