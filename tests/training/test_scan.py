"""Training finds the cuts, faults and windows that the services find."""

import numpy as np
import pytest

from cutwatch.runtime.loaded import load_profile
from cutwatch.runtime.profile import Profile
from cutwatch.runtime.windows import Windowing
from cutwatch.simulator.signals import CHANNELS
from cutwatch.training import scan as scanning
from cutwatch.training.scan import Scan
from cutwatch.training.suggestions import suggest_rules
from tests.support.recordings import judged_offline, recording_of
from tests.support.signals import VIBRATION_X, lathe_signal

SIGNAL = lathe_signal(12.85)
FAULTY = SIGNAL.copy()
FAULTY[2000:2250] = np.nan
FAULTY[6000:6500, VIBRATION_X] = 0.3
ENERGY = {"rule": "energy", "channel": "vibration_z", "measure": "std"}
RULES = [
    {"rule": "spindle", "channel": "spindle_speed"},
    ENERGY | {"start_above": 0.06, "stop_below": 0.04},
    {"rule": "always", "cut_s": 5},
    {"rule": "always"},
]


def scan_of(signal, rule):
    channels = [{"name": name, "rate_hz": 1000} for name in CHANNELS]
    profile = Profile(channels=channels, segmentation=rule)
    return Scan(recording_of(dict(zip(CHANNELS, signal.T, strict=True))), profile), profile


@pytest.mark.parametrize("rule", RULES)
def test_cuts_and_faults_are_the_pipelines(rule, monkeypatch):
    monkeypatch.setattr(scanning, "BLOCK_SAMPLES", 700)
    scan, profile = scan_of(FAULTY, rule)
    served = judged_offline(load_profile("p", profile, []), scan.recording)
    assert scan.cuts == [range(cut.start_hop, cut.end_hop) for cut in served.reports] != []
    faults = {(d.hop, r.channel) for d in served.decisions for r in d.reasons if r.channel}
    assert faults == {(h, t.channel.name) for t in scan.tracks for h in np.flatnonzero(t.faults)}


def test_windows_come_right_from_any_block(monkeypatch):
    monkeypatch.setattr(scanning, "BLOCK_SAMPLES", 700)
    scan, windowing, numbers = scan_of(FAULTY, RULES[0])[0], Windowing(50, 25), [400, 3, 27, 28]
    windows = scan.windows(["vibration_x"], windowing, np.array(numbers))
    expected = [FAULTY[25 * n : 25 * n + 50, VIBRATION_X] for n in numbers]
    np.testing.assert_array_equal(windows[:, 0], expected)
    unsound = np.flatnonzero(~scan.sound(["vibration_x"], windowing))
    assert unsound.tolist() == [*range(79, 92), *range(239, 260)]


def test_suggested_rules_find_the_lathes_passes():
    rules = suggest_rules(scan_of(SIGNAL, RULES[-1])[0])
    assert (rules[0].rule, rules[0].channel) == ("spindle", "spindle_speed")
    for rule in (rules[0], next(rule for rule in rules if "vibration" in rule.channel)):
        edges = [(cut.start, cut.stop) for cut in scan_of(SIGNAL, rule)[0].cuts]
        np.testing.assert_allclose(edges, [(10, 35), (55, 70), (90, 117)], atol=2)


def test_no_rule_is_suggested_for_a_steady_signal():
    steady = np.random.default_rng(0).normal(size=SIGNAL.shape).astype(np.float32)
    assert [r for r in suggest_rules(scan_of(steady, RULES[-1])[0]) if r.rule == "energy"] == []
