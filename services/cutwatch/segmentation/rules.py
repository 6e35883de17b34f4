"""What each rule reads from a hop, and how that becomes a phase."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.packing import Samples
from cutwatch.runtime.profile import EnergyRule, Measure, SpindleRule
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.segmentation_pb2 import SegmentState

Levels = NDArray[np.float64]
Flags = NDArray[np.bool_]
Starts = Sequence[int] | NDArray[np.int64]


def hop_means(samples: Samples | Levels, starts: Starts) -> Levels:
    """The mean of each hop. A hop with no sample of its own takes the one that still holds."""
    counts = np.maximum(1, np.subtract(np.append(starts[1:], len(samples)), starts))
    means: Levels = np.add.reduceat(samples, starts, dtype=np.float64) / counts
    return means


def hop_levels(measure: Measure, samples: Samples, starts: Starts) -> Levels:
    """The magnitude of each hop's mean, or its standard deviation."""
    means = hop_means(samples, starts)
    if measure == "std":
        squares = hop_means(np.square(samples, dtype=np.float64), starts)
        return np.sqrt(np.maximum(0, squares - means**2))
    return np.abs(means)


def energy(rule: EnergyRule, samples: Samples, starts: Sequence[int]) -> tuple[Flags, Flags]:
    """For each hop: whether it is strong enough to start a cut, and to keep one going."""
    level = hop_levels(rule.measure, samples, starts)
    return level > rule.start_above, level >= rule.stop_below


def on_plateau(rule: SpindleRule, levels: Sequence[float], span_s: float) -> bool:
    """`levels` are the hop means of the last two smoothing spans, oldest first."""
    half = len(levels) // 2
    before, now = sum(levels[:half]) / half, sum(levels[half:]) / half
    return abs(now) >= rule.min_level and abs(now - before) / span_s < rule.max_slope_per_s


def advance(
    state: SegmentState, starts: bool, keeps: bool, min_cut_hops: int, min_pause_hops: int
) -> pb.Phase.ValueType:
    """One hop of the state machine that every rule shares."""
    was = state.phase or pb.PHASE_IDLE
    lasted = state.hops_in_phase + 1
    if was == pb.PHASE_IDLE:
        phase, lasted = (pb.PHASE_ENTERING if starts else pb.PHASE_IDLE), 1
    elif was == pb.PHASE_ENTERING:
        phase = pb.PHASE_ENTERING if keeps else pb.PHASE_IDLE
    elif keeps:
        phase = pb.PHASE_CUTTING
    else:
        phase, lasted = pb.PHASE_LEAVING, (lasted if was == pb.PHASE_LEAVING else 1)
    if phase == pb.PHASE_ENTERING and lasted >= min_cut_hops:
        phase = pb.PHASE_CUTTING
    elif phase == pb.PHASE_LEAVING and lasted >= min_pause_hops:
        phase = pb.PHASE_IDLE
    state.phase, state.hops_in_phase = phase, lasted
    return phase
