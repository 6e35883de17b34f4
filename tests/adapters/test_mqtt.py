"""Against Mosquitto, and Eclipse Tahu's codec for Sparkplug B."""

import base64
import json
import struct
import subprocess
import time

import numpy as np
import pytest
import trustme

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
from tests.support.live import BAD_CUT, GOOD_CUT
from tests.support.peers import Mosquitto, Peer, program
from tests.support.processes import free_port, wait_for

MARKUP = "a/#|\n'\"<b>"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


def test_json_and_packed_blocks_and_results_through_a_broker_that_restarts(broker, up, tmp_path):
    def heard(kind):
        return [json.loads(payload) for topic, payload in mqtt.heard if topic == f"out/{kind}"]

    def send(number, rows):
        if number == 66_000:
            mqtt.publish("in/packed", b"\xff\xff\xff")
            mqtt.publish("in/json", '{"n": 1, "data": [[')
            return
        for _ in range(1 + (number == 65_995)):
            mqtt.publish(
                "in/packed",
                struct.pack(">H", 100 * number % 2**16) + rows.T.astype(">f8").tobytes(),
            )
            mqtt.publish(
                "in/json",
                json.dumps(
                    {
                        "n": number,
                        "data": {n.upper(): c for n, c in zip(LATHE, rows.T.tolist(), strict=True)},
                    }
                ),
            )

    by_name = {"at": "in/json", "counter": "n", "channels": {n: f"data.{n.upper()}" for n in LATHE}}
    packed = {
        "at": "in/packed",
        "channels": LATHE,
        "format": "packed",
        "layout": "channels",
        "type": "float64",
    }
    packed |= {"byte_order": "ABCD", "counter_type": "uint16", "counts": "samples"}
    first = {"blocks": [by_name], "outputs": "out", "commands": {"acknowledge": "in/ack"}}
    first["context"] = {"tool": "in/tool", "part": {"at": "in/state", "field": "job.part"}}
    machines = {"sim-lathe-json": first, "sim-lathe-packed": {"blocks": [packed]}}
    broker.publish("in/tool", "T12", "--retain")
    broker.publish("in/state", json.dumps({"job": {"part": MARKUP}}), "--retain")
    connection = {"protocol": "mqtt", "address": broker.address, "machines": machines}
    with (
        broker.client("out/#") as mqtt,
        Adapter(tmp_path, up.gateway, {"bus": connection}) as adapter,
    ):
        for name in machines:
            adapter.wait_until_listening(name)
        with Pump(send, BAD_CUT, resting=GOOD_CUT, first=65_961) as pump:
            for name in machines:
                assert is_stretch_of(received(up.gateway, name, 2)[0], np.concatenate(pump.sent))
            report = wait_for(lambda: heard("cut_report"))[0]
            assert (report["context"]["tool"], report["context"]["part"]) == ("T12", MARKUP)
            assert heard("alarm")[0]["state"] == "ALARM_STATE_RAISED" and not report["armed"]
            broker.publish("in/ack", "true")
            wait_for(lambda: "acknowledged" in heard("alarm")[-1])
            for name in machines:
                wait_for(lambda: len(adapter.decisions(name)) > 45)  # noqa: B023
                gaps = [int(d["hop"]) for d in adapter.decisions(name) if "GAP" in codes_in(d)]
                assert gaps == [39, 40, 41, 42, 43]  # the one lost block, in five windows
            assert len(heard("decision")) < len(adapter.decisions("sim-lathe-json")) * 0.7

            broker.kill()
            wait_for(
                lambda: "NO_SIGNAL" in codes_in(adapter.results("decision", "sim-lathe-packed")[-1])
            )
            broker.start()
            wait_for(lambda: adapter.results("decision", "sim-lathe-packed")[-1]["ableToMonitor"])
            wait_for(lambda: "the tool in use is unknown" in str(heard("decision")[-1]["reasons"]))
            broker.publish("in/tool", "T12")
            wait_for(lambda: heard("decision")[-1]["status"] == "STATUS_OK")
            adapter.process.kill()
            wait_for(lambda: "ADAPTER_STOPPED" in codes_in(heard("decision")[-1]))


def plain_authority(folder):
    """As brokers' guides make one: it names no key usage."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=plant -keyout ca.key"
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
    return trustme.CA.from_pem(done.stdout, (folder / "ca.key").read_bytes())


def test_a_broker_is_trusted_only_by_its_certificate_and_takes_a_password(up, tmp_path):
    authority, port = plain_authority(tmp_path), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        own := tmp_path / "own.pem"
    )
    (tmp_path / "password").write_text("sesame\n")
    subprocess.run(
        [program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "cell", "sesame"], check=True
    )
    lines = [
        f"password_file {tmp_path}/users",
        f"listener {port} 127.0.0.1",
        f"certfile {own}",
        f"keyfile {own}",
    ]
    good = {
        "protocol": "mqtt",
        "address": f"127.0.0.1:{port}",
        "ca_file": "ca.pem",
        "user": "cell",
        "password_file": "password",
    }
    changes = {"a": {}, "b": {"ca_file": "other.pem"}, "c": {"password_file": "other.pem"}}
    connections = {
        k: good | change | {"machines": {f"bare-{k}": {"outputs": k}}}
        for k, change in changes.items()
    }
    with Mosquitto(tmp_path, *lines) as broker, broker.client("#") as mqtt:
        found = check(write_config(tmp_path, up.gateway, connections))
        assert mqtt.heard == []
    good, untrusted, refused = (" ".join(each["problems"]) for each in found)
    assert not good and "certificate verify failed" in untrusted and "Not authorized" in refused


class Node:
    """A Sparkplug node with one device, which sends only aliases after its birth."""

    def __init__(self, mqtt, tahu):
        self._mqtt, self._tahu, self.births, self.seq, self.loses = mqtt, tahu, 0, 0, False
        self.dead = False

    def _publish(self, topic, metrics):
        payload = {"timestamp": 1, "metrics": metrics, "seq": self.seq % 256}
        self.seq += 1
        self._mqtt.publish(f"spBv1.0/hall/{topic}", bytes.fromhex(self._tahu("encode", payload)))

    def send(self, number, rows):
        if self.dead:
            return
        asked = [
            payload for topic, payload in self._mqtt.heard if topic == "spBv1.0/hall/NCMD/cell"
        ]
        if len(asked) > self.births:
            assert self._tahu("decode", asked[-1].hex())["metrics"] == {
                "Node Control/Rebirth": True
            }
            self.births, self.seq = len(asked), 0
            self._publish("NBIRTH/cell", [{"name": "bdSeq", "datatype": 4, "longValue": 3}])
            arrays = [{"name": f"Daq/{n}", "alias": k, "datatype": 30} for k, n in enumerate(LATHE)]
            tool = {"name": "Tool", "alias": 9, "datatype": 2, "intValue": 2**32 - 5}
            self._publish("DBIRTH/cell/lathe", [*arrays, tool])
            while self.seq < 250:
                self._publish("DDATA/cell/another", [])
        self.seq, self.loses = self.seq + self.loses, False
        arrays = [base64.b64encode(column.astype("<f4").tobytes()).decode() for column in rows.T]
        old = {"alias": 9, "intValue": 1, "isHistorical": True}
        self._publish(
            "DDATA/cell/lathe",
            [old, *({"alias": k, "bytesValue": a} for k, a in enumerate(arrays))],
        )

    def die(self, birth_number):
        self.dead = birth_number == 3
        death = {"metrics": [{"name": "bdSeq", "datatype": 4, "longValue": birth_number}]}
        self._mqtt.publish("spBv1.0/hall/NDEATH/cell", bytes.fromhex(self._tahu("encode", death)))


def test_sparkplug_in_and_out(broker, up, client, tmp_path):
    def ours():
        messages = [
            (topic.split("/")[2], data) for topic, data in mqtt.heard if topic.endswith("/monitor")
        ]
        return [(kind, tahu("decode", data.hex())) for kind, data in messages if kind != "NCMD"]

    def shown():
        return {name: value for _, payload in ours() for name, value in payload["metrics"].items()}

    def command(name):
        payload = tahu(
            "encode", {"metrics": [{"name": name, "datatype": 11, "booleanValue": True}]}
        )
        mqtt.publish("spBv1.0/hall/NCMD/monitor", bytes.fromhex(payload))

    name = "sim-lathe-sparkplug"
    machine = {
        "source": {"group": "hall", "node": "cell", "device": "lathe"},
        "context": {"tool": "Tool"},
    }
    machine["blocks"] = [{"channels": {channel: f"Daq/{channel}" for channel in LATHE}}]
    machine["outputs"] = {"group": "hall", "node": "monitor", "accept": ["acknowledge"]}
    connections = {
        "bus": {"protocol": "sparkplug", "address": broker.address, "machines": {name: machine}}
    }
    client.arm(name, "engineer")
    with (
        Peer("sparkplug.js") as tahu,
        broker.client("spBv1.0/hall/+/monitor", "spBv1.0/hall/NCMD/cell") as mqtt,
        Pump((node := Node(mqtt, tahu)).send) as pump,
    ):
        (found,) = check(write_config(tmp_path, up.gateway, connections))
        assert "aliases" in found["problems"][0] and mqtt.heard == []
        with Adapter(tmp_path, up.gateway, connections) as adapter:
            assert adapter.wait_for_ok()["context"]["tool"] == "-5"
            node.die(2)  # the will of an earlier connection
            pump.play(BAD_CUT[500:])
            pump.resting = GOOD_CUT  # until one is whole, the wear is not judged
            assert is_stretch_of(received(up.gateway, name, 10)[0], np.concatenate(pump.sent))
            wait_for(lambda: shown()["alarm"] is True and shown()["events/cut_report"])
            assert json.loads(shown()["events/alarm"])["machine"] == name and node.births == 1
            numbers = [payload["seq"] for _, payload in ours()]
            assert numbers == list(range(len(numbers)))
            for each in ("tool_replaced", "acknowledge", "Node Control/Rebirth"):
                command(each)
            wait_for(
                lambda: not shown()["alarm"] and [kind for kind, _ in ours()].count("NBIRTH") == 2
            )

            assert not any("GAP" in codes_in(decision) for decision in adapter.decisions())
            node.loses = True
            wait_for(
                lambda: node.births > 1 and any("GAP" in codes_in(d) for d in adapter.decisions())
            )
            node.die(3)
            wait_for(lambda: "the node has died" in str(adapter.results("decision")))
            node.dead = False
            broker.kill()
            time.sleep(0.2)
            broker.start()
            adapter.wait_for_ok()
            wait_for(lambda: shown()["status"] == 1)
            adapter.process.kill()
            wait_for(lambda: ours()[-1][0] == "NDEATH")
            assert ours()[-1][1]["metrics"]["bdSeq"] > 0
    assert len(client.actions(machine=name)) == 2  # armed and acknowledged
