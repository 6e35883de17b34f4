"""The examples, and mistakes in a config."""

import re
import socket
from pathlib import Path

import pytest
import yaml

from cutwatch.adapters.config import read_config
from cutwatch.common.settings import ConfigError
from tests.support.adapters import LATHE, Adapter, write_config
from tests.support.peers import Mosquitto
from tests.support.processes import Running, cutwatch, free_port

EXAMPLES = Path(__file__).parents[2] / "examples/adapters"
OPCUA = {"protocol": "opcua", "url": "opc.tcp://plc:4840", "security": "none"}
MODBUS = {"protocol": "modbus", "address": "plc:502"}
MQTT = {"protocol": "mqtt", "address": "127.0.0.1:1"}


def test_every_example_works_with_its_simulated_device(up, client, tmp_path):
    for name in ("adapter", "plc"):
        cutwatch("opcua-identity", tmp_path / "credentials" / name)
    with Mosquitto(tmp_path) as broker:
        connections, ports = {}, {"1883": broker.port}
        for example in EXAMPLES.glob("*.yaml"):
            text = (
                example.read_text()
                .replace("../../", "")
                .replace("sim-lathe-", f"sim-lathe-{example.stem}-")
            )
            text = re.sub(
                r"(?<=127\.0\.0\.1:)\d+",
                lambda port: str(ports.setdefault(port[0], free_port())),
                text,
            )
            connections |= {
                f"{example.stem} {k}": v for k, v in yaml.safe_load(text)["connections"].items()
            }
        machines = {name for each in connections.values() for name in each["machines"]}
        client.arm("sim-lathe-modbus-1", "engineer")
        client.arm("sim-lathe-opcua-1", "engineer")
        with (
            Adapter(tmp_path, up.gateway, connections) as adapter,
            Running(tmp_path / "device.log", "device", adapter.config) as device,
        ):
            assert len([adapter.wait_for_ok(name) for name in machines]) == 7
            for protocol in ("modbus", "opcua"):
                device.wait_for_log(f"sim-lathe-{protocol}-1: the PLC sees status 1")


@pytest.mark.parametrize(
    ("connection", "wiring", "words"),
    [
        (OPCUA | {"security": "sign"}, {}, "give `identity` and `server_certificate`"),
        (OPCUA, {"outputs": {"status": "i=1"}}, "name a `heartbeat`"),
        (OPCUA, {"outputs": {"heartbeat": "i=1", "status": "i=1"}}, "two outputs go to i=1"),
        (OPCUA, {"context": {"tool": "i=1"}}, "no `blocks` or `channels`"),
        (OPCUA, {"channels": {"x": "i=1", "X": "i=2"}}, "two sources of x"),
        (
            {"protocol": "opcua-server", "listen": "0.0.0.0:1", "security": "none"},
            {},
            "for loopback alone",
        ),
        (MODBUS, {"outputs": 0, "commands": {"acknowledge": 59}}, "overlap what is at 59"),
        (MODBUS, {"outputs": 65500}, "past the last address"),
        (
            MODBUS,
            {"blocks": [{"channels": ["x"], "at": 1, "counter": 0, "samples": 1, "slots": 3}]},
            "power of two",
        ),
        (MQTT, {"outputs": "results/#"}, "outputs: String should match"),
        (MQTT, {"comands": {}}, "comands: Extra inputs"),
        ({"protocol": "profinet"}, {}, "'opcua', 'opcua-server', 'modbus'"),
    ],
)
def test_a_mistake_is_named(tmp_path, connection, wiring, words):
    path = write_config(tmp_path, "127.0.0.1:1", {"line": connection | {"machines": {7: wiring}}})
    with pytest.raises(ConfigError, match=re.escape(words)):
        read_config(path)


def test_what_waiting_cannot_cure_ends_the_command_with_one_sentence(up, tmp_path):
    def refusal(connection, command="adapter"):
        done = cutwatch(
            command, write_config(tmp_path, up.gateway, {"line": connection}), check=False
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    few = {"blocks": [{"at": "x", "channels": LATHE[1:]}]}
    assert "needs these channels: spindle_torque." in refusal(
        MQTT | {"machines": {"sim-lathe-9": few}}
    )
    assert "Unknown machine mill" in refusal(MQTT | {"machines": {"mill": {"outputs": "out"}}})
    assert "stays on loopback" in refusal(MODBUS | {"machines": {"m": {"outputs": 0}}}, "device")
    with socket.create_server(("127.0.0.1", port := free_port())):
        for protocol in ("modbus-server", "shdr-server"):
            server = {
                "protocol": protocol,
                "listen": f"127.0.0.1:{port}",
                "machines": {"bare-1": {}},
            }
            assert f"Cannot listen on 127.0.0.1:{port}" in refusal(server)
