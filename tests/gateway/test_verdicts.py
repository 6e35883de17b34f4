"""Unknown never looks good, and never hides an alarm."""

import numpy as np
import pytest

from cutwatch.client import Phase, Region, Status
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.signals import CHANNELS
from tests.support.live import alarms
from tests.support.signals import (
    VIBRATION_X,
    VIBRATION_Z,
    codes,
    decisions,
    hops_with,
    lathe_signal,
    reports,
    stream_all,
)


def by_hop(outputs):
    return {decision.hop: decision for decision in decisions(outputs)}


def chatter():
    return lathe_signal(9, first_pass=1, fault=Fault.CHATTER, fault_s=(2, 4))


def test_sixteen_healthy_passes_give_sixteen_cuts_and_no_alarm(client):
    outputs = stream_all(client, "sim-lathe-1", lathe_signal(80.3, first_pass=1))
    assert len(reports(outputs)) == 16 and not alarms(outputs)
    assert all(decision.able_to_monitor for decision in decisions(outputs))
    assert [r.quality["ra_um"].label for r in reports(outputs)[:3]] == [
        "0..2.5",
        "2.5..4.5",
        "4.5..10",
    ]


@pytest.mark.parametrize("fault", [Fault.CHATTER, Fault.CHIP_JAM, Fault.BREAKAGE])
def test_one_fault_is_one_alarm_which_clears(client, fault):
    outputs = stream_all(
        client, "sim-lathe-1", lathe_signal(10, first_pass=1, fault=fault, fault_s=(2, 4))
    )
    raised, cleared = alarms(outputs)
    assert 20 <= raised.hop < 30 and cleared.cleared and cleared.alarm_id == raised.alarm_id
    assert hops_with(outputs, "ANOMALY") == list(range(raised.hop, cleared.hop))
    (report,) = reports(outputs)
    assert report.status is Status.ALARM and report.wear is None and "CUT_ABNORMAL" in codes(report)


def test_a_brief_anomaly_warns_but_raises_no_alarm(client):
    signal = lathe_signal(5, first_pass=1, fault=Fault.BREAKAGE, fault_s=(2, 2.2))
    outputs = stream_all(client, "sim-lathe-1", signal)
    assert by_hop(outputs)[21].status is Status.WARNING and not alarms(outputs)


def test_a_fault_on_one_axis_alone_raises_an_alarm_that_names_it(client):
    signal = lathe_signal(9, first_pass=1)
    signal[:, VIBRATION_Z] = chatter()[:, VIBRATION_Z]
    assert alarms(stream_all(client, "sim-lathe-1", signal))[0].reason.channel == "vibration_z"


@pytest.mark.parametrize("hertz", [20, 60, 210, 320, 480])
def test_vibration_far_louder_than_any_in_training_is_anomalous(client, hertz):
    signal = lathe_signal(3, first_pass=1)
    signal[2000:, VIBRATION_Z] += 9 * np.sin(2 * np.pi * hertz * np.arange(1000) / 1000)
    assert by_hop(stream_all(client, "sim-lathe-1", signal))[25].anomaly.region is Region.ANOMALOUS


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (np.nan, "NOT_FINITE"),
        (-np.inf, "NOT_FINITE"),
        (9.9e37, "NOT_FINITE"),
        (10, "SENSOR_CLIPPED"),
    ],
)
def test_one_bad_sample_blocks_only_the_windows_and_models_that_it_touches(client, value, code):
    signal = lathe_signal(4, first_pass=1)
    signal[2050, CHANNELS.index("x_velocity")] = value
    outputs = stream_all(client, "sim-lathe-1", signal)
    assert hops_with(outputs, code) == list(range(20, 25))
    for decision in decisions(outputs):
        touched = 20 <= decision.hop < 25
        assert decision.status is (Status.CANNOT_JUDGE if touched else Status.OK)
        assert decision.able_to_monitor == bool(decision.quality) == (not touched)
        assert decision.anomaly.region is Region.NORMAL
    assert by_hop(outputs)[22].reasons[0].channel == "x_velocity"


def test_a_dead_sensor_is_named_and_the_other_axis_cannot_vouch_for_it(client):
    signal = lathe_signal(5, first_pass=1, fault=Fault.DEAD_SENSOR, fault_s=(2, 3))
    decision = by_hop(stream_all(client, "sim-lathe-1", signal))[25]
    assert decision.status is Status.CANNOT_JUDGE and decision.anomaly is None
    assert [(r.code, r.channel) for r in decision.reasons] == [("SENSOR_DEAD", "vibration_x")]


@pytest.mark.parametrize("harm", ["dead", "nan", "clipped"])
def test_a_sensor_fault_hides_no_alarm(client, harm):
    signal = chatter()
    if harm == "clipped":
        signal[2000:4000, VIBRATION_X:] = np.clip(30 * signal[2000:4000, VIBRATION_X:], -10, 10)
    else:
        signal[:, VIBRATION_X] = 0 if harm == "dead" else np.nan
    decision = by_hop(stream_all(client, "sim-lathe-1", signal))[35]
    assert decision.status is Status.ALARM and not decision.able_to_monitor
    assert decision.anomaly.region is Region.ANOMALOUS


def test_an_alarm_does_not_clear_while_nothing_can_be_judged(client):
    signal = chatter()
    signal[4000:] = np.nan
    assert decisions(stream_all(client, "sim-lathe-1", signal))[-1].status is Status.ALARM


def test_every_hop_of_a_long_gap_gets_its_decision(client):
    signal = lathe_signal(3)
    with client.stream("sim-lathe-1", replay=True) as stream:
        stream.send(signal[:2000])
        stream.skip(150)
        stream.send(signal[2000:])
        stream.finish()
        outputs = list(stream.outputs())
    assert list(by_hop(outputs)) == list(range(4, 1530))
    assert hops_with(outputs, "GAP") == list(range(20, 1524))
    assert by_hop(outputs)[100].phase is Phase.UNKNOWN
    assert all(report.incomplete and report.wear is None for report in reports(outputs))


def test_a_class_that_the_profile_does_not_accept_warns(client):
    outputs = stream_all(client, "finishing-1", lathe_signal(4.4))
    assert codes(by_hop(outputs)[25]) == codes(reports(outputs)[0]) == {"QUALITY_NOT_ACCEPTED"}
    assert by_hop(outputs)[42].status is Status.OK
    assert by_hop(outputs)[42].quality["ra_um"].label == "not_cutting"


def test_a_profile_without_a_model_is_never_ok(client):
    outputs = decisions(stream_all(client, "bare-1", np.sin(np.arange(1024))))
    assert [codes(decision) for decision in outputs] == [{"NO_MODEL"}] * 10
    spans = [decision.message.samples[0] for decision in outputs]
    assert [span.start for span in spans[1:]] == [span.end for span in spans[:-1]]
    assert (spans[0].start, spans[0].end, spans[-1].end) == (0, 103, 1024)
