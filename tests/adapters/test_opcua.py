"""Against node-opcua, in signed and encrypted sessions."""

import numpy as np
import pytest

from cutwatch.adapters.numbers import OUTPUTS
from cutwatch.v1 import floor_pb2
from tests.support.adapters import (
    LATHE,
    Adapter,
    Pump,
    check,
    codes_in,
    is_stretch_of,
    received,
    write_config,
)
from tests.support.live import BAD_CUT, GOOD_CUT, live
from tests.support.peers import Peer, PeerError, is_listening
from tests.support.plc import COMMANDS, Plc, node
from tests.support.processes import cutwatch, free_port, wait_for

WRITTEN = [name for name in OUTPUTS if name != "anomaly_percent"]


@pytest.fixture(scope="module")
def plc(tmp_path_factory):
    with Plc(tmp_path_factory.mktemp("plc"), LATHE, 100) as started:
        yield started


def wiring(plc):
    state = {"at": node("state"), "map": {2: "running", 3: "feed_hold"}}
    return {
        "blocks": [plc.blocks],
        "context": {"tool": node("tool"), "part": node("part"), "execution": state},
        "commands": {name: node(name) for name in COMMANDS},
        "outputs": {name: node(name) for name in WRITTEN},
    }


def test_a_check_shows_the_values_names_each_mistake_and_writes_nothing(plc, up, tmp_path):
    wrong = wiring(plc) | {"blocks": [plc.blocks | {"samples": 50}]}
    wrong["context"] = {"tool": node("tools"), "execution": node("state"), "part": "nsu=urn:x;i=1"}
    wrong["outputs"] = {"heartbeat": node("state")}
    machines = {"sim-lathe-checked": wiring(plc), "sim-lathe-wrong": wrong}
    stranger = plc.connection({"sim-lathe-other": {"blocks": [plc.blocks]}})
    stranger["server_certificate"] = f"{stranger['identity']}/certificate.der"
    config = write_config(tmp_path, up.gateway, {"a": plc.connection(machines), "b": stranger})
    with Pump(plc.send):
        good, other, bad = sorted(check(config, seconds=4), key=lambda each: each["machine"])
    readings = {reading["name"]: reading for reading in good["readings"]}
    assert not good["problems"] and not good["armed"]
    assert readings["vibration_z"]["rate_hz"] == pytest.approx(1000, rel=0.2)
    assert [readings[name]["value"] for name in ("tool", "part", "execution")] == [
        "7",
        "4711",
        "running",
    ]
    for words in (
        "BadNodeIdUnknown",
        "needs a `map`",
        "no namespace urn:x",
        "not 1600",
        "type Byte",
    ):
        assert words in " ".join(bad["problems"])
    assert "server_certificate" in other["problems"][0] and other["readings"][0]["value"] is None
    assert plc.peer("written") == []


def test_each_policy_and_blocks_in_byte_strings(plc, up, tmp_path):
    def send(number, rows):
        ring = np.full((2, 2, 100), np.nan, ">f8")
        ring[number % 2] = [[1], [2]]
        plc.peer("set", {"packed": ring.tobytes().hex(), "count": number})

    plc.peer("add", {"packed": ["ByteString", "00" * 3200], "count": ["UInt32", 0]})
    blocks = {"channels": ["speed", "load"], "at": node("packed"), "counter": node("count")}
    blocks |= {
        "samples": 100,
        "slots": 2,
        "layout": "channels",
        "type": "float64",
        "byte_order": "ABCD",
    }
    policies = {"Aes128Sha256RsaOaep": "sign-and-encrypt", "Aes256Sha256RsaPss": "sign"}
    connections = {
        policy: plc.connection({f"control-{policy}": {"blocks": [blocks]}})
        | {"policy": policy, "security": level}
        for policy, level in policies.items()
    }
    with Pump(send):
        found = check(write_config(tmp_path, up.gateway, connections), seconds=3)
    assert [[reading["high"] for reading in each["readings"]] for each in found] == [[1, 2]] * 2


def test_a_plc_gets_verdicts_shakes_hands_and_outlasts_a_restart(plc, up, client, tmp_path):
    def shows(**expected):
        wait_for(lambda: plc.peer("get", list(expected)) == expected)

    name = "sim-lathe-opcua"
    with (
        Adapter(tmp_path, up.gateway, {"plc": plc.connection({name: wiring(plc)})}) as adapter,
        Pump(plc.send, first=2**15 - 50) as pump,
    ):
        adapter.wait_for_ok()
        shows(status=3, reason=317, able_to_monitor=False)
        client.arm(name, "engineer")
        shows(status=1, reason=0, able_to_monitor=True, armed=True)

        pump.play(np.concatenate([GOOD_CUT, BAD_CUT]))
        assert is_stretch_of(received(up.gateway, name, 15)[0], np.concatenate(pump.sent))
        shows(report_ready=True, report_number=1, report_status=1, report_part_number=4711)
        shows(wear=1)
        assert plc["report_wear"] == 1 and 0 < plc["report_ra_class"] <= 3
        shows(alarm=True, status=4)
        wait_for(lambda: len(adapter.results("cutReport")) == 2)
        shows(report_number=1)
        plc["report_taken"] = True
        shows(report_ready=False)
        plc["report_taken"] = False
        shows(report_ready=True, report_number=2, report_status=4, report_part="4711")

        plc["acknowledge"] = plc["tool_replaced"] = True
        shows(alarm=False, tool_replaced_done=True, wear=0)
        done = {(action.kind, action.by.user) for action in client.actions(machine=name)}
        assert {
            (floor_pb2.ACTION_KIND_ACKNOWLEDGED, "plc"),
            (floor_pb2.ACTION_KIND_TOOL_REPLACED, "plc"),
        } < done
        assert [tool.tool for tool in client.state(name).tools] == ["7"]
        assert set(plc.peer("written")) == set(WRITTEN)
        assert pump.number > 2**15 and not any("GAP" in codes_in(d) for d in adapter.decisions())

        plc.stop()
        wait_for(lambda: "NO_SIGNAL" in codes_in(adapter.results("decision")[-1]))
        plc.start()
        shows(status=1, able_to_monitor=True)
    shows(status=3, reason=316)
    decisions = adapter.decisions()
    assert [int(d["hop"]) for d in decisions] == list(range(4, 4 + len(decisions)))
    assert any("GAP" in codes_in(decision) for decision in decisions)


def test_scada_browses_the_results_of_another_clients_stream(up, client, tmp_path):
    name, port = "sim-lathe-scada <1>", free_port()
    cutwatch("opcua-identity", tmp_path / "ours")
    with Peer("opcua.js") as scada, Peer("opcua.js") as stranger:
        server = {"protocol": "opcua-server", "listen": f"127.0.0.1:{port}", "identity": "ours"}
        server["client_certificates"] = [scada("prepare", tmp_path / "scada", "SignAndEncrypt")]
        server |= {"show_unarmed": True, "machines": {name: {"accept": ["acknowledge"]}}}
        with Adapter(tmp_path, up.gateway, {"scada": server}), live(client, name) as machine:
            wait_for(lambda: is_listening(port))
            for mode in ("SignAndEncrypt", "None"):
                stranger("prepare", tmp_path / "stranger", mode)
                with pytest.raises(PeerError, match=r"AccessDenied|(?i:end ?point)"):
                    stranger("connect", f"opc.tcp://127.0.0.1:{port}")
            scada("connect", f"opc.tcp://127.0.0.1:{port}")
            nodes = scada("browse", scada("browse", scada("browse", "i=85")["Cutwatch"])[name])
            assert nodes.keys() >= {*OUTPUTS, "acknowledge"} and "tool_replaced" not in nodes
            assert scada("read", nodes["status"]) == 3
            machine.run(BAD_CUT)
            wait_for(lambda: scada("read", nodes["alarm"]))
            assert scada("write", nodes["status"], "Int16", 1).startswith("Bad")
            assert scada("write", nodes["acknowledge"], "Boolean", True) == "Good"
            machine.until(lambda: machine.alarms[-1].message.acknowledged.user == "scada")
            wait_for(lambda: scada("read", nodes["reason"]) == 314)
