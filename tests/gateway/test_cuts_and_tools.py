import numpy as np

from cutwatch.client import Context, Phase, Status, Wear
from tests.support.signals import (
    VIBRATION_Z,
    codes,
    decisions,
    lathe_signal,
    read_until,
    reports,
    stream_all,
)

NEW, WORN = lathe_signal(4.5), lathe_signal(4.5, vb_mm=0.36)
IDLE = np.tile(NEW[:400], (3, 1))[:1000]


def test_wear_takes_effect_in_the_hop_after_the_cut_and_then_ages(client):
    outputs = stream_all(client, "sim-lathe-1", WORN)
    (report,) = reports(outputs)
    assert report.hops == range(11, 35) and report.final and not report.incomplete
    assert report.wear.state is Wear.RED and codes(report) == {"TOOL_WORN"}
    for decision in decisions(outputs):
        assert decision.wear == (report.wear if decision.hop >= 35 else None)
        assert decision.status is (Status.WARNING if decision.hop >= 35 else Status.OK)
    assert decisions(outputs)[-1].message.tool.age_s == 1


def test_wear_is_kept_for_each_tool_until_it_is_replaced(client):
    with client.stream("sim-lathe-1", replay=True) as stream:
        stream.send(WORN, context=Context(tool="T1"))
        stream.send(NEW, context=Context(tool="T2"))
        stream.send(IDLE, context=Context(tool="T1"))
        stream.tool_replaced()
        stream.send(IDLE)
        stream.send(IDLE, context=Context(tool="T2"))
        stream.finish()
        states = {d.hop: d.wear and d.wear.state for d in stream.decisions()}
    expected = {44: Wear.RED, 45: None, 89: Wear.GREEN, 99: Wear.RED, 100: None, 110: Wear.GREEN}
    assert {hop: states[hop] for hop in expected} == expected


def test_a_live_tool_outlasts_its_stream_and_a_replay_touches_nothing(client):
    def wear_now():
        return decisions(stream_all(client, "sim-lathe-kept", IDLE, replay=False))[0].wear

    stream_all(client, "sim-lathe-kept", WORN, replay=False)
    assert decisions(stream_all(client, "sim-lathe-kept", NEW))[0].wear is None
    assert wear_now().state is Wear.RED
    with client.stream("sim-lathe-kept") as stream:
        stream.tool_replaced()  # no sample follows it
    assert wear_now() is None


def test_a_tool_replaced_during_its_verdict_stays_new(up, client):
    with client.stream("sim-lathe-race") as stream:
        with up.frozen("feature-extraction"):
            stream.send(WORN)
            stream.tool_replaced()
            stream.send(IDLE)
            read_until(stream, 54)
        assert stream.receive().wear.state is Wear.RED
        stream.send(IDLE)
        assert read_until(stream, 64)[-1].wear is None


def test_a_cut_without_a_wear_verdict_is_not_ok_until_the_next_has_one(client):
    harmed = NEW.copy()
    harmed[2000, VIBRATION_Z] = np.nan
    outputs = stream_all(client, "sim-lathe-1", np.concatenate([harmed, NEW]))
    assert [report.status for report in reports(outputs)] == [Status.CANNOT_JUDGE, Status.OK]
    by_hop = {decision.hop: decision for decision in decisions(outputs)}
    assert codes(by_hop[60]) == {"WEAR_NOT_JUDGED"} and by_hop[85].status is Status.OK


def test_a_long_cut_is_also_judged_in_blocks(client):
    outputs = reports(stream_all(client, "blocks-1", lathe_signal(10, first_pass=1)))
    assert [(r.hops.stop, r.message.block, r.final) for r in outputs] == [
        (41, 0, False),
        (71, 1, False),
        (92, 2, True),
    ]
    assert len({report.cut_id for report in outputs}) == 1 and all(r.wear for r in outputs)


def test_the_reference_profile_cuts_every_five_seconds(client):
    outputs = reports(stream_all(client, "reference-1", lathe_signal(10.2)))
    assert [report.hops for report in outputs] == [range(50), range(50, 100), range(100, 102)]
    assert outputs[1].wear and codes(outputs[2]) == {"CUT_TOO_SHORT"}


def test_a_stream_that_stops_mid_cut_reports_it_incomplete(client):
    (report,) = reports(stream_all(client, "sim-lathe-1", NEW[:3000]))
    assert report.incomplete and report.status is Status.CANNOT_JUDGE and report.wear is None


def test_a_stream_that_starts_mid_cut_reports_it_incomplete_and_leaves_the_tool_alone(client):
    outputs = stream_all(client, "sim-lathe-1", NEW[2000:])
    assert reports(outputs)[0].incomplete and decisions(outputs)[-1].status is Status.OK


def test_a_recording_of_known_length_has_its_wear_in_its_last_decision(client):
    outputs = decisions(stream_all(client, "sim-lathe-1", NEW[:3050], 70, duration_s=3.05))
    assert outputs[-1].wear and not outputs[-2].wear


def test_the_control_can_say_when_it_cuts(client):
    with client.stream("flag-1", replay=True) as stream:
        stream.send(NEW[:600])
        stream.send(NEW[600:1000], context=Context(cutting=False, part="P7"))
        stream.send(NEW[1000:3500], context=Context(cutting=True, part="P7"))
        stream.send(NEW[3500:], context=Context(cutting=False, part="P7"))
        stream.finish()
        outputs = list(stream.outputs())
    first = decisions(outputs)[0]
    assert first.phase is Phase.UNKNOWN and codes(first) == {"NO_CUTTING_FLAG"}
    (report,) = reports(outputs)
    assert report.hops == range(10, 35) and report.message.context.part == "P7"
