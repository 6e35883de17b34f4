from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.client.packing import pack
from cutwatch.runtime.loaded import load_profile
from cutwatch.runtime.profile import Profile
from cutwatch.segmentation.servicer import segment
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.segmentation_pb2 import SegmentJob

LETTERS = dict(zip(pb.Phase.values(), "?.eCl", strict=True))
SPINDLE = {"rule": "spindle", "channel": "x"}
ENERGY = {"rule": "energy", "channel": "x", "measure": "std", "start_above": 2, "stop_below": 1}


def phases(rule, samples, rate_hz, splits=(), unusable=()):
    settings = Profile(channels=[{"name": "x", "rate_hz": rate_hz}], segmentation=rule)
    profile = load_profile("test", settings, [])
    group, state, letters = profile.layout.fastest, None, ""
    edges = sorted({0, *splits, group.hop_of(len(samples))})
    for first, end in pairwise(edges):
        job = SegmentJob(
            state=state,
            first_hop=first,
            usable=[hop not in unusable for hop in range(first, end)],
            samples=pack(samples[group.start(first) : group.edge(end)]),
        )
        result = segment(settings.segmentation, profile.layout, job)
        state, letters = result.state, letters + "".join(map(LETTERS.get, result.phases))
    return letters


def spindle(rate_hz):
    """Stopped, a plateau too short to be a cut, and then a cut from 2 s to 3.5 s."""
    t = np.arange(round(4.5 * rate_hz)) / rate_hz
    volts = np.interp(t, [0.5, 1, 1.4, 2, 3.5, 4], [0, 1.5, 1.5, 3, 3, 0])
    return volts + np.random.default_rng(0).normal(0, 0.01, len(t))


def vibration(levels):
    return 100 + np.repeat(levels, 100) * np.tile([1, -1], 50 * len(levels))


@pytest.mark.parametrize("rate_hz", [100, 333, 1000, 25_600])
def test_spindle_plateaus_give_the_same_cut_at_any_rate(rate_hz):
    expected = "." * 11 + "eee" + "." * 7 + "eeee" + "C" * 10 + "." * 10
    assert phases(SPINDLE, spindle(rate_hz), rate_hz) == expected[: int(45 - (rate_hz == 333))]


def test_a_spindle_may_turn_either_way():
    assert phases(SPINDLE, -spindle(1000), 1000) == phases(SPINDLE, spindle(1000), 1000)


def test_a_slow_channels_ramp_is_no_plateau():
    assert set(phases(SPINDLE, np.arange(9.0), 1)) == {"."}


def test_energy_has_hysteresis_and_bridges_short_pauses():
    levels = [0, 1.5, 3, 0, 3, 1.5, 1.5, 3, 3, 3, 0, 0, 1.5, 0, 0, 0, 1.5]
    assert phases(ENERGY, vibration(levels), 1000) == "..e.eeeeCCllCll.."


def test_an_unusable_hop_is_unknown_and_does_not_end_the_cut():
    assert phases(ENERGY, vibration([3] * 9), 1000, unusable=[6]) == "eeeeCC?CC"


@given(st.sets(st.integers(1, 44)), st.integers(1, 45))
def test_phases_depend_neither_on_the_jobs_nor_on_the_future(splits, hops):
    whole = phases(SPINDLE, spindle(1000), 1000)
    splits = [split for split in splits if split < hops]
    assert phases(SPINDLE, spindle(1000)[: 100 * hops], 1000, splits) == whole[:hops]
