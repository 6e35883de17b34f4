"""Against modbus-serial as a PLC's server, and mbpoll as its client."""

import re
import struct
import subprocess
import time

import numpy as np
import pytest

from cutwatch.adapters.modbus.registers import MAP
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
from tests.support.peers import Peer, is_listening, program
from tests.support.processes import free_port, wait_for

ORDERS = {"ABCD": 1, "CDAB": 2, "BADC": 3, "DCBA": 4}
SLOTS = 16


def in_order(data, order):
    """As the name spells it: of each four bytes, A is the first of `data`."""
    return (
        np.frombuffer(data, np.uint8)
        .reshape(-1, 4)[:, ["ABCD".index(c) for c in order]]
        .tobytes()
        .hex()
    )


class Device:
    def __init__(self):
        self.port = free_port()
        self.start()

    def start(self):
        (peer := Peer("modbus.js"))("listen", self.port)
        for order, unit in ORDERS.items():
            part = b"123456\0\0" if order in ("ABCD", "CDAB") else b"214365\0\0"
            peer("set", unit, [(110, in_order(struct.pack(">i", -7), order)), (112, part.hex())])
        self.peer = peer

    def stop(self):
        peer, self.peer = self.peer, None
        peer.kill()

    def send(self, number, rows):
        for order, unit in ORDERS.items() if (peer := self.peer) else ():
            block = (1000 + number % SLOTS * 1600, in_order(rows.astype(">f4").tobytes(), order))
            try:
                peer(
                    "set", unit, [block, (998, in_order(struct.pack(">I", number % 2**32), order))]
                )
            except ValueError:
                assert self.peer is not peer

    def connection(self, order, unit, name):
        blocks = {"channels": LATHE, "at": 1000, "table": "input", "samples": 100, "slots": SLOTS}
        context = {
            "tool": {"at": 110, "type": "int32"},
            "part": {"at": 112, "type": "text", "length": 4},
        }
        machine = {"blocks": [blocks | {"counter": {"at": 998, "type": "uint32"}}], "unit": unit}
        machine |= {"context": context, "outputs": 200}
        address = f"127.0.0.1:{self.port}"
        return {
            "protocol": "modbus",
            "address": address,
            "byte_order": order,
            "machines": {name: machine},
        }


@pytest.fixture
def device():
    yield (made := Device())
    made.stop()


def test_blocks_come_whole_in_all_four_orders_and_after_a_restart(device, up, client, tmp_path):
    names = {order: f"sim-lathe-modbus-{order}" for order in ORDERS}
    connections = {order: device.connection(order, ORDERS[order], names[order]) for order in ORDERS}
    with (
        Adapter(tmp_path, up.gateway, connections) as adapter,
        Pump(device.send, first=2**32 - 30) as pump,
    ):
        for order, name in names.items():
            client.arm(name, "engineer")
            context = adapter.wait_for_ok(name)["context"]
            assert (context["tool"], context["part"]) == ("-7", "123456")
            assert is_stretch_of(received(up.gateway, name, 3)[0], np.concatenate(pump.sent))
            ok = 1 if order in ("ABCD", "CDAB") else 256
            wait_for(lambda: device.peer("get", ORDERS[order], 201, 3) == [ok, 0, ok])  # noqa: B023
        assert sorted(device.peer("written")) == list(range(200, 260))
        device.stop()
        wait_for(lambda: "NO_SIGNAL" in codes_in(adapter.results("decision", names["ABCD"])[-1]))
        time.sleep(0.3)
        device.start()
        wait_for(lambda: any("GAP" in codes_in(d) for d in adapter.decisions(names["ABCD"])))
        wait_for(lambda: device.peer("get", 1, 201, 1) == [1])


def test_a_check_names_a_wrong_order_address_and_channel(device, up, tmp_path):
    swapped = device.connection("ABCD", ORDERS["CDAB"], "sim-lathe-swapped")
    swapped["machines"]["sim-lathe-swapped"]["blocks"][0]["counter"] = 998
    lost = device.connection("ABCD", 1, "bare-1")
    lost["machines"]["bare-1"]["outputs"] = 61000
    closed = device.connection("ABCD", 1, "nobody") | {"address": f"127.0.0.1:{free_port()}"}
    with Pump(device.send):
        found = check(write_config(tmp_path, up.gateway, {"a": swapped, "b": lost, "c": closed}))
    swapped, lost, closed = (" ".join(each["problems"]) for each in found)
    assert "check `type` and `byte_order`" in swapped
    assert (
        "has no channel spindle_torque; it has x" in lost and "61059 gives ILLEGAL_ADDRESS" in lost
    )
    assert "Unknown machine nobody" in closed and "cannot reach" in closed
    assert device.peer("written") == []


class Panel:
    def __init__(self):
        self.port = free_port()
        self._command = [program("mbpoll"), "-0", "-1", "-o", "5", "-p", str(self.port)]

    def _run(self, place, *more):
        command = [*self._command, "-r", str(place), *more]
        return subprocess.run(command, capture_output=True, text=True)

    def write(self, place, value):
        return self._run(place, "127.0.0.1", str(value))

    def pulse(self, place):
        assert [self.write(place, value).returncode for value in (0, 1, 0)] == [0, 0, 0]

    def read(self):
        values = re.findall(r"\[\d+\]:\s+(\d+)", self._run(0, "-c", "26", "127.0.0.1").stdout)
        return dict(zip(MAP, map(int, values), strict=False))

    def shows(self, **expected):
        wait_for(lambda: self.read().items() >= expected.items())


def test_a_plc_that_polls_never_sees_an_old_ok(device, up, client, tmp_path):
    name, panel = "sim-lathe-panel", Panel()
    served = {"outputs": 0, "commands": {"acknowledge": 100, "test_alarm": 103}}
    server = {
        "protocol": "modbus-server",
        "listen": f"127.0.0.1:{panel.port}",
        "machines": {name: served},
    }
    connections = {"daq": device.connection("ABCD", 1, name), "panel": server}
    with Adapter(
        tmp_path, up.gateway, connections, f"--test-alarm={name}", stale_after_s=2
    ) as adapter:
        wait_for(lambda: is_listening(panel.port))
        panel.shows(status=4, reason=402, alarm=1, armed=0)
        assert "Illegal data address" in panel.write(1, 1).stderr
        assert panel.write(101, 1).returncode and not panel.write(100, 1).returncode
        assert panel.read()["alarm"] == 1  # a bit that was never seen low
        panel.pulse(100)
        panel.shows(status=3, reason=314, alarm=0)
        panel.pulse(103)
        panel.shows(alarm=1)
        panel.pulse(100)

        with Pump(device.send) as pump:
            client.arm(name, "engineer")
            panel.shows(status=1, able_to_monitor=1)
            pump.play(BAD_CUT[500:])
            pump.resting = GOOD_CUT  # until one is whole, the wear is not judged
            panel.shows(status=4, alarm=1)
            with up.frozen("gateway"):
                beat = panel.read()["heartbeat"]
                panel.shows(status=3, able_to_monitor=0, alarm=1)
                assert panel.read()["heartbeat"] != beat
                panel.pulse(100)
                assert panel.read()["alarm"] == 0
            wait_for(
                lambda: adapter.results("alarm")[-1].get("acknowledged", {}).get("user") == "panel"
            )
            panel.shows(status=1)
            decisions = adapter.decisions()
            assert [int(d["hop"]) for d in decisions] == list(range(4, 4 + len(decisions)))

            with client.stream(name):
                panel.shows(status=3, reason=315)
            panel.shows(status=1)
        panel.shows(status=3, reason=314)


def test_slow_values_and_bits_from_a_client_and_from_a_device(device, up, tmp_path):
    name, panel = "control-modbus", Panel()
    served = {"channels": {"speed": {"at": 7, "type": "int16"}}}
    polled = {"channels": {"load": {"at": 20, "type": "float64"}}}
    polled["context"] = {"cutting": {"at": 24, "bit": 9}, "execution": {"at": 25, "table": "coil"}}
    polled["context"]["execution"]["map"] = {True: "running", False: "stopped"}
    device.peer("set", 1, [(20, struct.pack(">dHH", 2.5, 512, 1).hex())])
    connections = {
        "a": {
            "protocol": "modbus-server",
            "listen": f"127.0.0.1:{panel.port}",
            "machines": {name: served},
        },
        "b": {
            "protocol": "modbus",
            "address": f"127.0.0.1:{device.port}",
            "machines": {name: polled},
        },
    }
    with Adapter(tmp_path, up.gateway, connections) as adapter:
        wait_for(lambda: is_listening(panel.port))
        wait_for(
            lambda: (
                panel.write(7, 65533) and received(up.gateway, name, 2)[0][-1].tolist() == [-3, 2.5]
            )
        )
        context = adapter.decisions()[-1]["context"]
        assert context["cutting"] and context["execution"] == "EXECUTION_STATE_RUNNING"
        adapter.wait_for_log("speed at holding 7: no value has come for 5 s")
        assert np.isnan(received(up.gateway, name, 3)[0][-1, 0])
