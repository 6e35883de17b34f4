"""Driven by the logs of two real machines."""

import asyncio
import contextlib
import socket
import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from cutwatch.adapters.mtconnect.device_agent import Buffer, Observation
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
from tests.support.live import BAD_CUT
from tests.support.peers import is_listening
from tests.support.processes import free_port, wait_for

LATHE_ITEMS = {
    "channels": {"speed": "S2rpm", "load": "Zload"},
    "context": {"tool": "Tool_number", "execution": "execution", "feed_override_percent": "Fovr"},
}
MILL_ITEMS = {
    "channels": {"speed": "Spindle_Speed", "load": "Feed_Rate"},
    "context": {
        "tool": "Current_Tool",
        "execution": "Program_Status",
        "feed_override_percent": "Feed_Override",
    },
}
STATES = {
    "ACTIVE": "RUNNING",
    "INTERRUPTED": "FEED_HOLD",
    "FEED_HOLD": "FEED_HOLD",
    "UNAVAILABLE": "UNSPECIFIED",
}


class ShdrPort:
    """A machine's adapter, which sends what it is given."""

    def __init__(self):
        self.port, self.connection, self.heard = free_port(), None, b""

    @contextlib.contextmanager
    def serving(self):
        with socket.create_server(("127.0.0.1", self.port)) as server:
            server.settimeout(60)
            self.connection, _ = server.accept()
        (answering := threading.Thread(target=self._answer)).start()
        try:
            yield
        finally:
            connection, self.connection = self.connection, None
            connection.shutdown(socket.SHUT_RDWR)
            answering.join()
            connection.close()

    def _answer(self):
        with contextlib.suppress(OSError, AttributeError):
            while data := self.connection.recv(99):
                self.heard += data
                self.send([b"* PONG 10000\n"])

    def send(self, lines):
        with contextlib.suppress(OSError, AttributeError):
            self.connection.sendall(b"".join(lines))

    def settings(self):
        return {"protocol": "shdr", "address": f"127.0.0.1:{self.port}"}


class AgentPort:
    """The simulated agent, with a log's values in its buffer."""

    def __init__(self):
        self.port, self.buffer, self._loop = free_port(), Buffer(), None

    @contextlib.contextmanager
    def serving(self):
        self.buffer, self._loop = Buffer(), asyncio.new_event_loop()
        for name in (name for part in MILL_ITEMS.values() for name in part.values()):
            self.buffer.add(Observation(name, datetime.now(UTC), "UNAVAILABLE"))
        task = self._loop.create_task(self.buffer.serve("127.0.0.1", self.port))
        (
            thread := threading.Thread(
                target=self._loop.run_until_complete, args=[asyncio.wait([task])]
            )
        ).start()
        try:
            wait_for(lambda: is_listening(self.port))
            yield
        finally:
            self._loop.call_soon_threadsafe(task.cancel)
            thread.join()
            self._loop.close()

    def send(self, lines):
        for stamp, name, value in (
            f for line in lines if len(f := line.decode().strip().split("|")) == 3
        ):
            self._loop.call_soon_threadsafe(
                self.buffer.add, Observation(name, datetime.fromisoformat(stamp), value)
            )

    def settings(self):
        return {
            "protocol": "mtconnect",
            "url": f"http://127.0.0.1:{self.port}/simulated",
        }


def last_values(lines, items):
    pairs = dict(f[1:] for line in lines if len(f := line.decode().strip().split("|")) == 3)
    return {
        name: pairs.get(item, "UNAVAILABLE")
        for part in items.values()
        for name, item in part.items()
    }


@pytest.mark.parametrize(
    ("log", "items", "kind"),
    [
        ("lathe", LATHE_ITEMS, ShdrPort),
        ("mill", MILL_ITEMS, ShdrPort),
        ("mill", MILL_ITEMS, AgentPort),
    ],
)
def test_a_real_log_from_end_to_end_with_a_restart(real_data, up, tmp_path, log, items, kind):
    def has_arrived(expected):
        speed, load = received(up.gateway, name, 1)[0][-1]
        context = (adapter.decisions() or [{}])[-1].get("context", {})
        numbers = [float(expected[n].replace("UNAVAILABLE", "nan")) for n in ("speed", "load")]
        return (
            np.allclose([speed, load], numbers, equal_nan=True)
            and context.get("tool") == expected["tool"].replace("UNAVAILABLE", "")
            and context["execution"]
            == f"EXECUTION_STATE_{STATES.get(expected['execution'], 'STOPPED')}"
        )

    lines = (real_data / f"formats/{log}-mtconnect.shdr").read_bytes().splitlines(keepends=True)
    ends = [len(lines) * part // 6 for part in range(7)]
    name, machine = f"control-{log}-{kind.__name__}", kind()
    with Adapter(
        tmp_path, up.gateway, {"nc": machine.settings() | {"machines": {name: items}}}
    ) as adapter:
        for parts in ((1, 2, 3), (4, 5, 6)):
            with machine.serving():
                for part in parts:
                    machine.send(lines[0 if part == parts[0] else ends[part - 1] : ends[part]])
                    wait_for(lambda: has_arrived(last_values(lines[: ends[part]], items)))  # noqa: B023
            wait_for(
                lambda: (
                    "NOT_FINITE" in codes_in(last := adapter.decisions()[-1])
                    and not last["context"]["tool"]
                )
            )
    assert set(getattr(machine, "heard", b"").split()) <= {b"*", b"PING"}


def test_time_series_in_and_conditions_out(up, client, tmp_path):
    def send(number, rows):
        # One block is lost, and later the machine's clock is set back by an hour.
        stamp = datetime.fromtimestamp(1e9 + number / 10 - 3600 * (number >= 70), UTC).isoformat()
        texts = (" ".join(map(repr, column)) for column in rows.T.tolist())
        series = [
            f"{stamp}|{n}|100|1000|{text}\n".encode() for n, text in zip(LATHE, texts, strict=True)
        ]
        machine.send(series * (number != 55))

    def until(text):
        return next(line for line in agent if text in line)

    name, machine, port = "sim-lathe-shdr", ShdrPort(), free_port()
    series = {name: {"series": {channel: channel for channel in LATHE}}}
    results = {"protocol": "shdr-server", "listen": f"127.0.0.1:{port}", "machines": {name: {}}}
    client.arm(name, "engineer")
    with Adapter(
        tmp_path, up.gateway, {"daq": machine.settings() | {"machines": series}, "out": results}
    ) as adapter:
        wait_for(lambda: is_listening(port))
        with machine.serving(), socket.create_connection(("127.0.0.1", port), 60) as connection:
            agent = connection.makefile()
            assert "|cutwatch_condition|UNAVAILABLE||||" in until("_condition")
            connection.sendall(b"* PING\n")
            assert until("*") == "* PONG 1000\n"
            adapter.wait_until_listening()
            with Pump(send, BAD_CUT) as pump:
                assert is_stretch_of(received(up.gateway, name, 3)[0], np.concatenate(pump.sent))
                until("|cutwatch_condition|NORMAL||||")
                assert "vibration" in until("|cutwatch_condition|FAULT|400|||")
                until("|cutwatch_report_status|4")
                wait_for(lambda: len(adapter.decisions()) > 78)
        gaps = [int(d["hop"]) for d in adapter.decisions() if "GAP" in codes_in(d)]
        assert gaps[:10] == [*range(54, 59), *range(69, 74)] and min(gaps[10:], default=99) > 78
        assert abs(int(adapter.decisions()[78]["timeNs"]) / 1e9 - time.time()) < 60


def test_a_check_names_an_item_that_the_agent_lacks(up, tmp_path):
    agent, items = AgentPort(), {"channels": {"speed": "simulated:Spindle_Speed", "load": "Zload"}}
    with agent.serving():
        agent.send([b"2027-01-04T10:00:00Z|Spindle_Speed|1200\n"])
        (found,) = check(
            write_config(
                tmp_path, up.gateway, {"nc": agent.settings() | {"machines": {"control-1": items}}}
            )
        )
    assert found["problems"] == ["nc: load at Zload: the agent has no such data item"]
    assert {reading["name"]: reading["value"] for reading in found["readings"]} == {
        "speed": "1200",
        "load": None,
    }
