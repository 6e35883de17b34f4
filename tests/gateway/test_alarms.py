"""The life of an alarm, on live machines."""

import math
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from cutwatch.client import Context, RefusedError, Status, signals_of
from cutwatch.simulator.signals import CHANNELS
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import floor_pb2
from tests.support.live import BAD_CUT, CALM, GOOD_CUT, IDLE, alarms, live, warnings
from tests.support.processes import wait_for
from tests.support.signals import codes, decisions, reports, stream_all


def story(notices):
    return [(notice.state, notice.active) for notice in notices]


def test_an_alarm_stays_until_a_named_user_acknowledges_it(client):
    with live(client, "sim-lathe-latched") as machine:
        machine.run(BAD_CUT, cuts=1)
        raised = machine.alarms[0]
        assert (
            raised.reason.channel in raised.reason.text and raised.reason.channel in raised.advice
        )
        assert "Hz" in raised.reason.text
        decision = machine.run(CALM)
        assert decision.status is Status.ALARM and "ALARM_UNACKNOWLEDGED" in codes(decision)
        machine.run(GOOD_CUT, cuts=1)
        assert reports(machine.outputs)[-1].status is Status.OK
        with pytest.raises(RefusedError, match="user's name"):
            client.acknowledge(raised, " ")
        assert (
            client.acknowledge(raised, "first shift", "chips cleared").acknowledged.user
            == "first shift"
        )
        assert client.acknowledge(raised, "second shift").acknowledged.user == "first shift"
        machine.until(lambda: machine.alarms[-1].cleared)  # with no further hop
        assert machine.run(IDLE).status is Status.OK
    assert story(machine.alarms) == [("RAISED", True), ("RAISED", False), ("CLEARED", False)]
    (action,) = client.actions(machine="sim-lathe-latched")
    assert (action.subject, action.by.user, action.by.note) == (
        raised.alarm_id,
        "first shift",
        "chips cleared",
    )


def test_a_fault_that_returns_is_one_alarm_until_it_is_dealt_with(client):
    with live(client, "sim-lathe-returning") as machine:
        for _ in range(3):
            machine.run(np.r_[BAD_CUT, CALM], cuts=1)
        machine.run(BAD_CUT[:3000])
        assert (
            client.acknowledge(machine.alarms[0], "operator").state == pb.ALARM_STATE_ACKNOWLEDGED
        )
        assert machine.run(BAD_CUT[3000:3400]).status is Status.ALARM
        machine.run(np.r_[BAD_CUT[3400:], CALM, BAD_CUT], cuts=2)
    second, first = client.alarms(machine="sim-lathe-returning")
    assert (first.alarm.occurrences, first.alarm.state) == (4, pb.ALARM_STATE_CLEARED)
    assert second.alarm.state == pb.ALARM_STATE_RAISED and not machine.warnings


def test_a_new_stream_learns_of_the_open_alarm_and_a_replay_does_not(client):
    raised = alarms(stream_all(client, "sim-lathe-reopened", BAD_CUT, replay=False))[0]
    assert not alarms(stream_all(client, "sim-lathe-reopened", IDLE))
    outputs = stream_all(client, "sim-lathe-reopened", CALM, replay=False)
    assert outputs[0].alarm_id == raised.alarm_id
    assert {decision.status for decision in decisions(outputs)} == {Status.ALARM}


def test_a_shelved_alarm_is_quiet_but_never_ok_and_comes_back(client):
    with live(client, "sim-lathe-shelved") as machine:
        machine.run(np.r_[BAD_CUT, CALM], cuts=1)
        client.shelve(machine.alarms[0], "operator", seconds=3600)
        assert machine.run(GOOD_CUT, cuts=1) and machine.run(IDLE).status is Status.OK
        decision = machine.run(BAD_CUT[:3000])
        assert decision.status is Status.WARNING and codes(decision) == {"ALARM_SHELVED"}
        client.shelve(machine.alarms[0], "operator", seconds=0.1)
        machine.until(lambda: story(machine.alarms)[-1] == ("RAISED", True))
        assert machine.run(BAD_CUT[3000:3200]).status is Status.ALARM
        for seconds in (-1, 86_401, math.nan):
            with pytest.raises(RefusedError, match="0 to 86400 seconds"):
                client.shelve(machine.alarms[0], "operator", seconds)
    assert len({alarm.alarm_id for alarm in machine.alarms}) == 1


@pytest.mark.parametrize("execution", ["FEED_HOLD", "SETUP", "STOPPED", "OFF"])
def test_a_machine_at_rest_raises_nothing(client, execution):
    with client.stream("plant-resting", replay=True) as stream:
        context = Context(execution=f"EXECUTION_STATE_{execution}", operation="finish")
        stream.send(np.r_[GOOD_CUT, BAD_CUT, np.zeros_like(CALM)], context=context)
        stream.send(
            np.r_[GOOD_CUT, BAD_CUT, np.zeros_like(CALM)], context=Context(operation="finish")
        )
        stream.finish()
        outputs = list(stream.outputs())
    notices = alarms(outputs) + warnings(outputs)
    assert {notice.kind for notice in notices} == {"ANOMALY", "QUALITY", "CANNOT_JUDGE"}
    assert min(notice.hop for notice in notices) > 130


def test_only_an_armed_machine_escalates_and_only_what_no_one_acknowledged(up, client, webhook):
    client.arm("sim-lathe-armed", "engineer")
    client.arm("sim-lathe-attended", "engineer")
    webhook.statuses = [500]
    shown = stream_all(client, "sim-lathe-shown", BAD_CUT, replay=False)
    with live(client, "sim-lathe-attended") as attended:
        attended.run(BAD_CUT[:2500])
        client.acknowledge(attended.alarms[0], "operator")
    with live(client, "sim-lathe-armed") as machine:
        assert machine.run(BAD_CUT, cuts=1).armed and machine.alarms[0].armed
        machine.until(lambda: machine.alarms[-1].message.escalated)
    assert not any(output.message.armed for output in shown)
    assert not webhook.posts_for("sim-lathe-shown") + webhook.posts_for("sim-lathe-attended")
    (refused, headers), (taken, same) = webhook.posts_for("sim-lathe-armed")
    assert refused["alarmId"] == taken["alarmId"] == machine.alarms[0].alarm_id
    assert taken["advice"] and headers["Idempotency-Key"] == same["Idempotency-Key"]
    assert headers["Authorization"] == "Bearer hook-token"
    assert "status 500" in up.log and "very-secret" not in up.log and "hook-token" not in up.log
    assert client.actions(machine="sim-lathe-armed")[0].kind == floor_pb2.ACTION_KIND_ESCALATED
    for name in ("sim-lathe-armed", "sim-lathe-attended"):
        assert not client.disarm(name, "engineer").arming.armed


def test_arming_shows_the_observed_rate_with_its_bound(client):
    name = "sim-lathe-observed"
    assert not client.state(name).observed.HasField("upper_per_week")
    with live(client, name) as machine:
        machine.run(np.r_[BAD_CUT, CALM, BAD_CUT, CALM], cuts=2)
        rate = client.arm(name, "engineer").observed
        weeks = rate.watched_s / (7 * 86_400)
        assert (rate.false_alarms, rate.watched_s) == (2, pytest.approx(16.6))
        assert rate.per_week * weeks == pytest.approx(2) and rate.budget_per_week == 1
        assert rate.upper_per_week * weeks == pytest.approx(6.296, abs=1e-3)
        client.disarm(name, "engineer")
        for is_true, false_alarms in ((True, 0), (True, 0), (False, 2)):
            client.label(name, machine.alarms[0].alarm_id, "engineer", true_fault=is_true)
            assert client.state(name).observed.false_alarms == false_alarms
        client.sensor_remounted(name, "operator", "vibration_x")
        machine.run(IDLE)
        rate = client.state(name).observed
        assert (rate.false_alarms, rate.watched_s) == (0, pytest.approx(1))
        machine.stream.sensor_remounted()
        machine.run(IDLE[:500])
        assert client.state(name).observed.watched_s == pytest.approx(0.5)
    with pytest.raises(RefusedError, match="no channel vibration_q"):
        client.sensor_remounted(name, "operator", "vibration_q")


def test_the_signal_around_an_alarm_and_of_a_doubtful_cut_is_kept(client):
    name, signal = "sim-lathe-recorded", np.r_[GOOD_CUT, CALM, CALM, BAD_CUT, CALM]
    outputs = stream_all(client, name, signal, replay=False)
    raised = alarms(outputs)[0]
    recording = client.recording(name, raised.alarm_id)
    samples = np.column_stack([signals_of(recording)[channel] for channel in CHANNELS])
    start = 100 * (raised.hop + 1) - round(1000 * recording.event_s)
    assert recording.event_s >= 10 and len(samples) / 1000 == pytest.approx(recording.event_s + 5)
    np.testing.assert_array_equal(samples, signal[start : start + len(samples)])
    fault_s = np.array([recording.evidence_from_s, recording.evidence_until_s]) + start / 1000
    np.testing.assert_allclose(fault_s, [14, 16], atol=0.21)
    assert [cut.recorded for cut in client.cuts(machine=name)] == [True, False]
    with pytest.raises(RefusedError) as refusal:
        client.recording(name, "../cutwatch.db")
    assert refusal.value.code == grpc.StatusCode.NOT_FOUND


def test_a_subscriber_hears_of_an_acknowledgement_with_no_stream_open(client):
    raised = alarms(stream_all(client, "sim-lathe-overheard", BAD_CUT, replay=False))[0]
    with ThreadPoolExecutor(1) as pool:
        heard = pool.submit(next, client.subscribe("sim-lathe-overheard"))
        wait_for(lambda: client.shelve(raised, "operator", 60) and heard.done())
    assert heard.result().state == "SHELVED"
