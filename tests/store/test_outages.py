"""Gateways that stop, die and hand over, and a store that hangs or goes away."""

import contextlib
import sqlite3
import time

import grpc
import numpy as np
import pytest

from cutwatch.client import Client, Context, RefusedError, Status, Wear
from cutwatch.runtime.catalog import SERVICES
from cutwatch.v1 import decision_pb2 as pb
from tests.support.deployment import new_address
from tests.support.live import BAD_CUT, CALM, GOOD_CUT, IDLE, WORN_CUT, alarms, live
from tests.support.processes import Running, wait_for
from tests.support.signals import codes, decisions, reports, stream_all


class Gateways(contextlib.ExitStack):
    """In front of the services of `up`."""

    def __init__(self, up, config, folder, url):
        super().__init__()
        self._folder, self._url, self._started = folder, url, 0
        self.addresses = [new_address(), new_address()]
        self._wiring = [f"--replica={name}={up.addresses[name]}" for name in SERVICES]
        self._wiring += [f"--config={config}", *(f"--replica=gateway={a}" for a in self.addresses)]

    def start(self, place=0, disk=None):
        self._started += 1
        own = [
            f"--port={self.addresses[place].split(':')[1]}",
            f"--state={self._folder / (disk or f'disk-{place}')}",
        ]
        log, env = self._folder / f"{self._started}.log", {"CUTWATCH_STORE": self._url}
        running = self.enter_context(Running(log, "serve", "gateway", *self._wiring, *own, env=env))
        running.wait_for_log("is serving")
        return running

    def client(self, place=0):
        return self.enter_context(Client(self.addresses[place]))


@contextlib.contextmanager
def locked(file):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    return request.param


@pytest.fixture
def gateways(kind, request, up, config, tmp_path):
    url = "" if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    with Gateways(up, config, tmp_path, url) as made:
        yield made


only_postgres = pytest.mark.parametrize("kind", ["postgresql"])


def leave_marks(client, name):
    """An armed machine, with a red tool and an alarm that waits."""
    client.arm(name, "engineer")
    with live(client, name) as machine:
        machine.run(WORN_CUT, cuts=1, context=Context(tool="T1"))
        machine.run(np.r_[BAD_CUT, CALM], cuts=1, context=Context(tool="T2"))
    return machine.alarms[0]


def assert_marks(client, name, alarm):
    with live(client, name) as machine:
        machine.run(IDLE, context=Context(tool="T1"))
    first = decisions(machine.outputs)[0]
    assert (first.status, first.message.alarm_id) == (Status.ALARM, alarm.alarm_id)
    assert first.armed and first.wear.state is Wear.RED
    assert client.state(name).observed.false_alarms == 1


def test_alarms_tools_and_arming_outlast_a_restart_and_an_acknowledgement_a_crash(kind, gateways):
    first, client = gateways.start(), gateways.client()
    alarm = leave_marks(client, "sim-lathe-1")
    first.__exit__()
    # With PostgreSQL, as a new pod would: with nothing on its own disk.
    disk = "new" if kind == "postgresql" else None
    second = gateways.start(disk=disk)
    assert_marks(client, "sim-lathe-1", alarm)
    client.acknowledge(alarm, "operator")
    second.process.kill()
    gateways.start(disk=disk)
    assert "ALARM_UNACKNOWLEDGED" not in codes(
        decisions(stream_all(client, "sim-lathe-1", IDLE, replay=False))[0]
    )
    (stored,) = client.alarms(event_id=alarm.alarm_id)
    assert stored.alarm.acknowledged.user == "operator" and stored.recorded
    assert len(client.cuts()) == 2


def test_a_store_that_hangs_holds_up_no_decision_and_no_command(kind, gateways, request, tmp_path):
    gateways.start()
    client = gateways.client()
    hanging = (
        locked(tmp_path / "disk-0/cutwatch.db")
        if kind == "sqlite"
        else request.getfixturevalue("postgres").frozen()
    )
    with hanging:
        alarm = leave_marks(client, "sim-lathe-1")
        assert client.acknowledge(alarm, "operator").state == pb.ALARM_STATE_CLEARED
        wait_for(lambda: client.status().store_error)
    wait_for(lambda: not client.status().store_error)
    assert [len(found) for found in (client.cuts(), client.alarms(tool="T2"))] == [2, 1]


@only_postgres
def test_events_wait_on_disk_through_a_crash_and_are_written_once(gateways, postgres):
    first, client = gateways.start(), gateways.client()
    with postgres.stopped():
        alarm = leave_marks(client, "sim-lathe-1")
        with live(client, "sim-lathe-2") as machine:
            machine.run(np.r_[GOOD_CUT, GOOD_CUT[:2000]], cuts=1)
            client.tool_replaced("sim-lathe-1", "setter", "T9")  # returns once all is on disk
            first.process.kill()
            second = gateways.start()
            machine.run(np.r_[GOOD_CUT[2000:], GOOD_CUT], cuts=2)
        assert_marks(client, "sim-lathe-1", alarm)
        with pytest.raises(RefusedError, match="store is unavailable") as refusal:
            client.cuts()
        assert (
            refusal.value.code == grpc.StatusCode.UNAVAILABLE
            and client.status().store_backlog_bytes
        )
    second.wait_for_log("The store is back")
    stored = [cut.report.cut_id for cut in client.cuts(machine="sim-lathe-2")]
    assert stored == [report.cut_id for report in reversed(reports(machine.outputs))]
    assert len(client.cuts(machine="sim-lathe-1")) == 2 and client.alarms(event_id=alarm.alarm_id)
    assert postgres.password not in first.log + second.log


@only_postgres
def test_machines_take_their_state_to_another_gateway(gateways, postgres):
    first, _ = gateways.start(0), gateways.start(1)
    one, other = gateways.client(0), gateways.client(1)
    wait_for(lambda: one.status().gateways == other.status().gateways == 2)

    def is_at_first(name):
        with one.stream(name):
            return one.status().streams and not other.status().streams

    names = (f"sim-lathe-{number}" for number in range(100))
    resting, running = (next(filter(is_at_first, names)) for _ in range(2))
    alarm = leave_marks(other, resting)
    assert other.state(resting).arming.by.user == "engineer" and one.alarms(machine=resting)
    cut_id = other.cuts(machine=resting)[-1].event_id
    assert other.recording(resting, cut_id).blocks  # from the first one's disk
    with live(other, running) as machine:
        machine.run(IDLE)
        assert [s.stale for s in other.states() if s.machine in (resting, running)].count(
            False
        ) == 1
        time.sleep(2.5)  # a gateway reads the others' facts once a second
        with postgres.stopped():
            other.arm(running, "engineer")
            machine.run(np.r_[WORN_CUT, BAD_CUT, CALM], cuts=2)
            first.__exit__()
            wait_for(lambda: other.status().store_error)
            decision = machine.run(IDLE)
            assert decision.armed and decision.wear.state is Wear.RED
            other.acknowledge(machine.alarms[0], "operator")
            assert not machine.run(IDLE).message.alarm_id
    assert_marks(other, resting, alarm)
    wait_for(lambda: not other.status().store_error)
    gateways.start(0)  # its buffer has the alarm as it was before
    wait_for(lambda: len(other.cuts(machine=running)) == 2)
    assert (
        other.alarms(event_id=machine.alarms[0].alarm_id)[0].alarm.acknowledged.user == "operator"
    )
    assert alarms(stream_all(one, running, IDLE, replay=False)) == []


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_tool_replaced_while_its_stream_is_away_stays_new(gateways):
    """The stream comes back with a cut of the old edge, which has yet to be judged."""
    first, client = gateways.start(), gateways.client()
    with live(client, "sim-lathe-1") as machine:
        machine.run(WORN_CUT[:3000])
        client.tool_replaced("sim-lathe-1", "setter")
        first.process.kill()
        gateways.start()
        machine.run(WORN_CUT[3000:])
        assert machine.until(lambda: reports(machine.outputs))[0].wear.state is Wear.RED
        assert machine.run(IDLE).wear is None and not machine.warnings


@only_postgres
def test_with_a_buffer_that_takes_nothing_events_go_straight_to_the_store(gateways, tmp_path):
    gateways.start()
    client = gateways.client()
    with contextlib.closing(sqlite3.connect(tmp_path / "disk-0/outbox.db")) as buffer:
        full = "SELECT RAISE(ABORT, 'disk is full')"
        buffer.execute(f"CREATE TRIGGER refuse BEFORE INSERT ON outbox BEGIN {full}; END")
    leave_marks(client, "sim-lathe-1")
    assert len(client.cuts()) == 2 and "disk is full" in client.status().store_error
