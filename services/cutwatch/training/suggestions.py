"""Segmentation rules that suit a recording, with thresholds taken from it."""

import re

import numpy as np

from cutwatch.runtime.profile import EnergyRule, Measure, SpindleRule
from cutwatch.segmentation.rules import Levels
from cutwatch.training.corpus import VIBRATION_NAME
from cutwatch.training.scan import Scan, Track

SPINDLE_NAME = re.compile(r"(spindle|^s\d*_).*(speed|velocity)|rpm", re.IGNORECASE)
LOAD_NAME = re.compile("load|torque|current|power|force", re.IGNORECASE)
MIN_HOPS = 20
MIN_CONTRAST = 3  # between the typical levels of cutting and of rest
MIN_SHARE = 0.03  # of the hops, on each side of a threshold
MIN_EXPLAINED = 0.75  # a threshold explains about 0.65 even of plain noise
HYSTERESIS = 1.15


def suggest_rules(scan: Scan) -> list[SpindleRule | EnergyRule]:
    """Spindles first, and then the channels whose levels fall most clearly into two."""
    spindles = [
        rule
        for track in scan.tracks
        if SPINDLE_NAME.search(track.channel.name) and (rule := _spindle(track, scan.layout.hop_s))
    ]
    trials: list[tuple[Track, Measure]] = [
        (track, "mean") for track in scan.tracks if LOAD_NAME.search(track.channel.name)
    ]
    waveforms = [track for track in scan.tracks if track.channel.kind == "waveform"]
    vibrations = [track for track in waveforms if VIBRATION_NAME.search(track.channel.name)]
    trials += [(track, "std") for track in vibrations or waveforms]
    found = [result for trial in trials if (result := _energy(*trial))]
    return [*spindles, *(rule for _, rule in sorted(found, key=lambda result: -result[0]))]


def _known(levels: Levels) -> Levels | None:
    levels = levels[np.isfinite(levels)]
    return levels if len(levels) >= MIN_HOPS and levels.max() > 0 else None


def _spindle(track: Track, hop_s: float) -> SpindleRule | None:
    if (levels := _known(track.levels("mean"))) is None:
        return None
    top = np.quantile(levels[levels > 0.1 * levels.max()], 0.95)
    jitter_per_s = np.median(np.abs(np.diff(levels))) / hop_s
    return SpindleRule(
        rule="spindle",
        channel=track.channel.name,
        min_level=_rounded(0.1 * top),
        max_slope_per_s=_rounded(max(0.05 * top, 8 * jitter_per_s)),
    )


def _energy(track: Track, measure: Measure) -> tuple[float, EnergyRule] | None:
    """Otsu's threshold on the logarithms, and the share of their variance that it explains."""
    if (levels := _known(track.levels(measure))) is None:
        return None
    logs = np.sort(np.log(np.maximum(levels, 0.003 * levels.max())))
    below = np.arange(1, len(logs))
    low = np.cumsum(logs)[:-1] / below
    high = (logs.sum() - low * below) / below[::-1]
    between = below * below[::-1] * (high - low) ** 2 / len(logs) ** 2
    best = int(between.argmax())
    rarer = min(below[best], len(logs) - below[best]) / len(logs)
    if rarer < MIN_SHARE or high[best] - low[best] < np.log(MIN_CONTRAST):
        return None
    if (explained := between[best] / logs.var()) < MIN_EXPLAINED:
        return None
    threshold = np.exp((low[best] + high[best]) / 2)
    return explained, EnergyRule(
        rule="energy",
        channel=track.channel.name,
        measure=measure,
        start_above=_rounded(threshold * HYSTERESIS),
        stop_below=_rounded(threshold / HYSTERESIS),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
