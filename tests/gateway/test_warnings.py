"""Warnings of wear, of quality, and of a machine that cannot be judged."""

import numpy as np
import pytest

from cutwatch.client import Context, RefusedError, Status, Wear
from cutwatch.v1 import floor_pb2
from tests.support.live import CALM, GOOD_CUT, IDLE, WORN_CUT, live, warnings
from tests.support.processes import wait_for
from tests.support.signals import VIBRATION_X, codes, lathe_signal, reports, stream_all

YELLOW_CUT, NEARLY_RED_CUT = lathe_signal(4.5, vb_mm=0.19), lathe_signal(4.5, vb_mm=0.27)


def test_yellow_is_no_warning_and_a_tool_near_red_gets_one(client):
    name, context = "sim-lathe-wearing", Context(tool="T3")
    with live(client, name) as machine:
        machine.run(YELLOW_CUT, cuts=1, context=context)
        decision = machine.run(IDLE)
        assert (decision.wear.state, decision.status, machine.warnings) == (
            Wear.YELLOW,
            Status.OK,
            [],
        )
        machine.run(NEARLY_RED_CUT, cuts=1)
        assert machine.run(IDLE).status is Status.OK
        (warning,) = machine.warnings
        assert warning.reason.code == "TOOL_NEAR_LIMIT" and "T3" in warning.reason.text
        client.acknowledge(warning, "operator")
        machine.run(np.r_[YELLOW_CUT, NEARLY_RED_CUT, WORN_CUT], cuts=3)
        assert codes(machine.run(IDLE)) == {"TOOL_WORN"}
        action = client.tool_replaced(name, "setter")
        assert machine.run(IDLE).wear is None
        machine.run(np.r_[NEARLY_RED_CUT, IDLE], cuts=1)
    assert [w.state for w in machine.warnings] == ["RAISED", "ACKNOWLEDGED", "CLEARED", "RAISED"]
    assert (action.kind, action.subject) == (floor_pb2.ACTION_KIND_TOOL_REPLACED, "T3")
    assert client.actions(machine=name)[0] == action
    edges = [cut.report.tool_replaced_time_ns for cut in client.cuts(machine=name)]
    assert edges[0] and not any(edges[1:])


def test_a_tool_replaced_by_hand_during_its_verdict_stays_new(up, client):
    with live(client, "sim-lathe-by-hand") as machine:
        with up.frozen("feature-extraction"):
            machine.run(WORN_CUT)
            client.tool_replaced("sim-lathe-by-hand", "setter")
        machine.until(lambda: reports(machine.outputs))
        assert machine.run(IDLE).wear is None and not machine.warnings


def test_limits_hold_for_their_operation_and_tool(client):
    def warned(signal, **context):
        with client.stream("plant-limits", replay=True) as stream:
            stream.send(np.r_[signal, signal], context=Context(**context))
            stream.finish()
            outputs = list(stream.outputs())
        return [warning.reason.code for warning in warnings(outputs)], codes(reports(outputs)[0])

    nothing, quality = ([], set()), "QUALITY_NOT_ACCEPTED"
    assert warned(GOOD_CUT, operation="rough 2") == nothing
    assert warned(GOOD_CUT, operation="finish") == ([quality], {quality})
    assert warned(YELLOW_CUT, operation="rough", tool="T1") == nothing
    assert warned(YELLOW_CUT, operation="rough", tool="fine") == (["TOOL_WORN"], {"TOOL_WORN"})
    assert warned(WORN_CUT, operation="rough", tool="tough") == nothing


def test_an_operation_with_a_higher_limit_does_not_take_a_wear_warning_back(client):
    with client.stream("plant-mixed", replay=True) as stream:
        for operation in ("rough", "rough cast", "rough"):
            stream.send(NEARLY_RED_CUT, context=Context(operation=operation))
        stream.finish()
        assert [warning.state for warning in warnings(stream.outputs())] == ["RAISED"]


def test_a_cut_with_a_feed_hold_in_it_raises_no_warning(client):
    with client.stream("plant-held", replay=True) as stream:
        for start, execution in ((0, "RUNNING"), (1500, "FEED_HOLD"), (3000, "RUNNING")):
            context = Context(execution=f"EXECUTION_STATE_{execution}")
            stream.send(WORN_CUT[start : start + 1500], context=context)
        stream.finish()
        outputs = list(stream.outputs())
    assert len(codes(reports(outputs)[0])) == 2 and not warnings(outputs)


def test_a_lasting_sensor_fault_warns_once_and_names_its_channel(client):
    signal = np.tile(CALM, (4, 1))
    signal[1000:1500, VIBRATION_X] = signal[4000:12_000, VIBRATION_X] = np.nan
    raised, cleared = warnings(stream_all(client, "plant-blind", signal))
    assert (raised.kind, raised.hop, raised.reason.channel) == ("CANNOT_JUDGE", 59, "vibration_x")
    assert "vibration_x" in raised.advice and cleared.cleared and cleared.hop > 120


def test_silence_warns_unless_it_is_to_be_expected(client):
    def warned():
        return {s.machine for s in client.states() if s.alarms and s.machine.startswith("plant-q")}

    client.arm("plant-quit-armed", "engineer")
    for name in ("plant-quit", "plant-quit-armed"):
        stream_all(client, name, IDLE, replay=False)
    with live(client, "plant-quiet-off") as off, live(client, "plant-quiet") as stalled:
        off.run(IDLE, context=Context(execution="EXECUTION_STATE_OFF"))
        stalled.run(IDLE)
        (warning,) = stalled.until(lambda: stalled.warnings)
        assert warning.reason.code == "NO_SIGNAL" and warned() == {
            "plant-quiet",
            "plant-quit-armed",
        }
        wait_for(lambda: client.state("plant-quiet").stale)
        stalled.run(IDLE)
        assert not (stalled.warnings[-1].active or client.state("plant-quiet").stale)
    client.disarm("plant-quit-armed", "engineer")


def test_a_call_about_what_is_not_there_names_it(client):
    with pytest.raises(RefusedError, match="Unknown machine nowhere"):
        client.arm("nowhere", "engineer")
    with pytest.raises(RefusedError, match="no alarm or cut nothing"):
        client.label("plant-1", "nothing", "engineer", vb_mm=0.1)
    with pytest.raises(RefusedError, match="longer than 1000"):
        client.tool_replaced("plant-1", "setter", note="x" * 1001)
