"""What a healthy channel looks like: whether it is a held value, and how quiet it gets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cutwatch.runtime.profile import Channel
from cutwatch.training.job import TrainingError
from cutwatch.training.scan import Track

# A channel that repeats its value more often than this is a held one.
HELD_SHARE = 0.5
QUIET_QUANTILE = 0.02


class Noise(NamedTuple):
    """Of one recording. NaN where it has no whole hop of numbers."""

    repeats: float
    floor: float


def measure_noise(track: Track) -> Noise:
    deviations = track.levels("std")
    if not np.isfinite(deviations).any():
        return Noise(np.nan, np.nan)
    repeats = pairs = 0
    for _, samples, _ in track.blocks():
        repeats += int(np.count_nonzero(samples[1:] == samples[:-1]))
        pairs += int(np.count_nonzero(np.isfinite(samples[1:])))
    share = repeats / max(1, pairs) if track.group.samples_per_hop >= 2 else 1
    return Noise(share, float(np.quantile(deviations[np.isfinite(deviations)], QUIET_QUANTILE)))


def kind_of(repeats: float) -> str:
    return "held" if repeats > HELD_SHARE else "waveform"


def learned(channel: Channel, noises: Sequence[Noise]) -> Channel:
    """Medians over the recordings, so that a few with a dead sensor teach nothing."""
    if not (known := [noise for noise in noises if np.isfinite(noise.floor)]):
        raise TrainingError(
            f"Channel {channel.name} has no whole hop of numbers; leave it out of a --profile."
        )
    repeats, floor = np.median(known, axis=0)
    found = {"kind": kind_of(repeats), "noise_floor": float(f"{floor:.3g}")}
    return channel.model_copy(
        update={key: value for key, value in found.items() if key not in channel.model_fields_set}
    )
