"""Processes that die or freeze in mid-stream."""

import contextlib
import signal

import pytest

from cutwatch.client import Alarm, Client, Context, Status, Wear
from cutwatch.runtime.catalog import SERVICES
from cutwatch.runtime.replicas import rendezvous_rank
from cutwatch.simulator.faults import Fault
from tests.support.processes import Running, Up, free_port, is_serving, wait_for
from tests.support.signals import (
    assert_same_outputs,
    codes,
    decisions,
    hops_with,
    lathe_signal,
    read_until,
    reports,
    stream_all,
)

WORN = lathe_signal(12.8, vb_mm=0.33)
SIGNAL = lathe_signal(12.8, vb_mm=0.33, fault=Fault.CHATTER, fault_s=(5.6, 6.8))


@pytest.fixture(scope="module")
def up(config, tmp_path_factory):
    """Their own services, to kill."""
    with Up(tmp_path_factory.mktemp("failures") / "up.log", config) as running:
        yield running


@pytest.fixture(autouse=True)
def healed(up):
    with Client(up.gateway) as client:
        wait_for(lambda: is_serving(up.gateway))
        stream_all(client, "sim-lathe-1", SIGNAL[:4500])  # a replay waits for every service


@pytest.mark.parametrize("victim", ["gateway", *SERVICES])
def test_a_replay_outlives_any_process_unchanged(up, client, victim):
    expected = stream_all(client, "sim-lathe-1", SIGNAL)
    with client.stream("sim-lathe-1", replay=True) as stream:
        stream.send(SIGNAL[:6650])  # inside a cut, with an alarm raised and a tool known
        outputs = read_until(stream, 65)
        up.service(victim).kill()
        stream.send(SIGNAL[6650:])
        stream.finish()
        outputs += stream.outputs()
    assert_same_outputs(outputs, expected)
    assert [o.cleared for o in outputs if isinstance(o, Alarm)] == [False, True]


def test_a_live_stream_resumes_with_its_tool_its_context_and_its_open_cut(up, client):
    with client.stream("sim-lathe-resumed") as stream:
        stream.send(WORN[:4500], context=Context(tool="T4"))
        outputs = read_until(stream, 44)
        outputs += [] if reports(outputs) else [stream.receive()]
        stream.send(WORN[4500:6000])
        outputs += read_until(stream, 59)
        up.service("gateway").kill()
        stream.send(WORN[6000:])
        stream.finish()
        outputs += stream.outputs()
    assert [decision.hop for decision in decisions(outputs)] == list(range(4, 128))
    after = decisions(outputs)[60]
    assert after.wear.state is Wear.RED and after.message.context.tool == "T4"
    assert [(bool(r.wear), r.incomplete) for r in reports(outputs)] == [(True, False)] * 3


def test_a_report_that_waits_for_its_wear_outlives_the_gateway(up, client):
    with client.stream("sim-lathe-pending") as stream:
        with up.frozen("feature-extraction"):
            stream.send(SIGNAL[:5000])
            assert not reports(read_until(stream, 49))
            up.service("gateway").kill()
        stream.finish()
        (report,) = reports(stream.outputs())
    assert report.wear.state is Wear.RED


def test_what_does_not_fit_the_buffer_is_a_marked_gap(up, client):
    with client.stream("sim-lathe-overflow", buffer_bytes=100_000) as stream:
        stream.send(SIGNAL[:2000])
        outputs = read_until(stream, 19)
        up.process.send_signal(signal.SIGSTOP)  # so that the gateway stays away
        try:
            up.service("gateway").kill()
            stream.send(SIGNAL[2000:3000], context=Context(part="lost with its samples"))
            stream.send(SIGNAL[3000:])
        finally:
            up.process.send_signal(signal.SIGCONT)
        stream.finish()
        outputs += stream.outputs()
    assert [decision.hop for decision in decisions(outputs)] == list(range(4, 128))
    assert set(range(20, 90)) <= set(hops_with(outputs, "GAP")) <= set(range(20, 110))
    assert reports(outputs)[0].incomplete
    assert decisions(outputs)[-1].message.context.part == "lost with its samples"


def test_a_frozen_model_is_late_and_the_others_go_on(up, client):
    with client.stream("hasty-1") as stream:
        with up.frozen("cnn-quality"):
            stream.send(SIGNAL[:1000])
            outputs = read_until(stream, 9)
        assert all(d.status is Status.CANNOT_JUDGE and d.anomaly and not d.quality for d in outputs)
        assert outputs[0].reasons[0].text == "cnn-quality missed the deadline"


def test_a_dead_model_is_named_and_comes_back(up, client):
    with client.stream("sim-lathe-model") as stream:

        def next_decision():
            stream.send(SIGNAL[:100])
            return read_until(stream, 0)[-1]  # a slow restart also brings a warning

        stream.send(SIGNAL[:400])
        assert next_decision().status is Status.OK
        up.service("roughlstm-anomaly").kill()
        decision = next_decision()
        assert codes(decision) == {"SERVICE_UNAVAILABLE"} and decision.quality
        assert "roughlstm-anomaly" in decision.reasons[0].text
        wait_for(lambda: next_decision().anomaly)


def test_a_second_replica_takes_over_with_no_window_lost(up, client, config, tmp_path):
    expected = stream_all(client, "sim-lathe-1", SIGNAL)
    gateway, *replicas = (f"127.0.0.1:{free_port()}" for _ in range(3))
    wiring = [f"--replica={s}={up.addresses[s]}" for s in SERVICES if s != "cnn-quality"]
    wiring += [f"--replica=cnn-quality={address}" for address in replicas]
    with contextlib.ExitStack() as stack:

        def serve(name, address, *more):
            port = address.rpartition(":")[2]
            arguments = ["serve", name, f"--port={port}", f"--config={config}", "--drain=0", *more]
            return stack.enter_context(Running(tmp_path / port, *arguments))

        running = {address: serve("cnn-quality", address) for address in replicas}
        front = serve("gateway", gateway, *wiring)
        for text in (*replicas, "gateway is serving"):
            front.wait_for_log(text)
        stream = stack.enter_context(stack.enter_context(Client(gateway)).stream("sim-lathe-2"))
        stream.send(SIGNAL[:6000])
        outputs = read_until(stream, 30)
        running[max(replicas, key=lambda a: rendezvous_rank("sim-lathe-2", a))].process.kill()
        stream.send(SIGNAL[6000:])
        stream.finish()
        outputs += stream.outputs()
        front.wait_for_log("Lost cnn-quality")
    for got, wanted in zip(decisions(outputs), decisions(expected), strict=True):
        probabilities = pytest.approx(wanted.quality["ra_um"].probabilities, abs=1e-4)
        assert got.quality["ra_um"].probabilities == probabilities
