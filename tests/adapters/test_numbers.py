"""What a PLC is told."""

import re
from pathlib import Path

import pytest

from cutwatch.adapters.modbus.registers import MAP, register_map, value_in
from cutwatch.adapters.modbus.settings import MAP_REGISTERS
from cutwatch.adapters.mtconnect.shdr_server import line_of
from cutwatch.adapters.numbers import OUTPUTS
from cutwatch.v1 import decision_pb2 as pb

COMMANDS = {
    name: name
    for name in ("acknowledge", "report_taken", "tool_replaced", "replaced_tool", "test_alarm")
}
CLASSES = dict.fromkeys(["-20..0", "20..80", "0..20", "100..120", "out_of_range", "not_cutting"], 0)


@pytest.fixture
def machine(bench):
    wiring = {
        "channels": {"load": "l"},
        "context": {"tool": "t"},
        "commands": COMMANDS,
        "watchdog": "w",
    }
    bench.wire(wiring, {"load": 10})
    for name in ("load", "tool", "watchdog"):
        bench.tags[name].take(5)
    bench.wait(0.1)
    return bench.machine


def decide(bench, age_s=0, **fields):
    fields = {
        "status": pb.STATUS_OK,
        "able_to_monitor": True,
        "armed": True,
        "stream_id": "s",
    } | fields
    bench.machine.hear(pb.Output(decision=fields), bench.now_s - age_s)
    return seen(bench.machine, "status", "reason", "able_to_monitor")


def seen(machine, *names):
    return tuple(machine.numbers()[name] for name in names)


def raise_alarm(machine, **fields):
    fields = {
        "alarm_id": "a",
        "kind": pb.ALARM_KIND_ANOMALY,
        "state": pb.ALARM_STATE_RAISED,
    } | fields
    machine.hear(pb.Output(alarm=fields))


def report(machine, part, **fields):
    fields = {
        "final": True,
        "armed": True,
        "status": pb.STATUS_OK,
        "context": {"part": part},
    } | fields
    machine.hear(pb.Output(cut_report=fields))


def test_an_ok_lasts_only_while_it_is_current_and_every_source_works(bench, machine):
    assert decide(bench) == (1, 0, True)
    bench.tags["tool"].take(None)
    assert decide(bench) == (3, 314, False)
    assert decide(bench, status=pb.STATUS_ALARM, reasons=[{"code": 400}]) == (4, 400, False)
    bench.tags["tool"].take(0)
    assert decide(bench, age_s=0.1) == (3, 314, False)  # of a hop from before it was known
    bench.wait(2.5)
    assert decide(bench) == (3, 314, False) and "watchdog" in machine.numbers()["reason_text"]
    bench.tags["watchdog"].take(6)
    assert decide(bench, age_s=2.2) == (3, 304, False)
    assert decide(bench) == (1, 0, True)
    bench.is_connected = False
    bench.wait(2.5)
    assert seen(machine, "status", "reason") == (3, 315)


def test_a_display_only_machine_tells_a_plc_nothing(bench, machine):
    raise_alarm(machine)
    raise_alarm(machine, alarm_id="w", kind=pb.ALARM_KIND_WEAR, active=True, reason={"code": 205})
    report(machine, "1", armed=False)
    worn = {"verdict": {"wear": pb.WEAR_RED, "vb_mm": 0.4}}
    decide(bench, armed=False, status=pb.STATUS_ALARM, tool=worn, anomaly={"score": 1})
    told = {name for name, value in machine.numbers().items() if value}
    assert told == {"heartbeat", "status", "reason", "reason_text"}
    assert seen(machine, "status", "reason") == (3, 317)
    shown = machine.numbers(show_unarmed=True)
    assert shown.keys() == OUTPUTS.keys()
    assert [shown[n] for n in ("status", "alarm", "warning", "vb_um", "report_number")] == [
        4,
        1,
        205,
        400,
        1,
    ]
    decide(bench)
    assert seen(machine, "alarm", "report_ready", "report_status") == (True, False, 0)


@pytest.mark.parametrize(
    ("label", "number"),
    [("-20..0", 1), ("20..80", 3), ("100..120", 4), ("out_of_range", 99), ("not_cutting", 0)],
)
def test_classes_count_from_the_lowest(bench, machine, label, number):
    decide(
        bench,
        quality={"heads": [{"name": "diameter_um", "label": label, "probabilities": CLASSES}]},
    )
    assert seen(machine, "diameter_class", "ra_class") == (number, 0)


def test_only_a_rise_is_a_command(bench, machine):
    decide(bench)
    raise_alarm(machine)
    for name in ("acknowledge", "tool_replaced"):
        for level in (1, None, 1):
            bench.tags[name].take(level)
    assert seen(machine, "alarm") == (True,) and not machine.handshakes.orders
    bench.tags["replaced_tool"].take(12)
    for name in ("acknowledge", "tool_replaced"):
        for level in (0, None, 1):
            bench.tags[name].take(level)
    assert [(o.alarm_id, o.tool) for o in machine.handshakes.orders] == [("a", ""), ("", "12")]
    assert seen(machine, "alarm", "tool_replaced_done") == (False, False)
    machine.handshakes.finish(machine.handshakes.orders[1], is_done=True)
    raise_alarm(machine, alarm_id="b")
    assert seen(machine, "alarm", "tool_replaced_done") == (True, True)
    bench.tags["tool_replaced"].take(0)
    assert seen(machine, "tool_replaced_done") == (False,)


def test_a_topic_that_repeats_true_is_one_command_and_a_button_is_many(bench, machine):
    def raised(pause_s):
        count = 0
        for _ in range(3):
            bench.wait(pause_s)
            bench.tags["test_alarm"].push("true")
            count, machine.handshakes.is_testing = count + machine.handshakes.is_testing, False
        return count

    assert (raised(1), raised(4)) == (1, 3)


def test_a_new_edge_is_only_for_the_tool_that_comes_with_it(bench, machine):
    bench.tags["tool_replaced"].pulse(True)
    assert not machine.handshakes.orders
    message = {"tool_replaced": True, "replaced_tool": "T9"}
    for tag in (tag for tag in bench.port.tags if tag.name in message):
        tag.take(message[tag.name])
    assert [order.tool for order in machine.handshakes.orders] == ["T9"]


def test_reports_wait_their_turn_and_an_overflow_is_counted(bench, machine):
    decide(bench)
    report(machine, "0", final=False)
    for part in range(1, 71):
        report(machine, str(part))
    taken = []
    bench.tags["report_taken"].take(False)
    while machine.numbers()["report_ready"]:
        taken.append(machine.numbers()["report_part_number"])
        bench.tags["report_taken"].pulse(True)
    assert taken == [1, *range(8, 71)] and seen(machine, "reports_lost") == (6,)


@pytest.mark.parametrize("order", ["ABCD", "DCBA"])
@pytest.mark.parametrize(
    ("part", "number", "text"), [("70000", 70000, "70000"), ("Ø-1", 0, "Ø-1"), ("9" * 65, 0, "")]
)
def test_the_register_map_has_the_part_or_nothing(bench, machine, order, part, number, text):
    decide(bench)
    report(machine, part)
    registers = register_map(machine.numbers(), order)
    assert len(registers) == MAP_REGISTERS
    read = {name: value_in(registers[r.at : r.span.stop], r, order) for name, r in MAP.items()}
    assert (read["status"], read["report_part_number"], read["report_part"].rstrip("\0")) == (
        1,
        number,
        text,
    )


def test_the_documented_map_is_the_real_one():
    text = (Path(__file__).parents[2] / "docs/plc.md").read_text()
    rows = re.findall(r"^\| (\d+)(?: to \d+)? \| `(\w+)` \|", text, re.MULTILINE)
    assert {name: int(place) for place, name in rows} == {name: r.at for name, r in MAP.items()}


def test_text_starts_no_other_field_or_line_of_shdr():
    assert line_of("part", "a|status|1\n|x\r").split("|")[1:] == ["part", "a status 1  x \n"]
