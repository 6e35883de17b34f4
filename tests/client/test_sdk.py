import asyncio
from datetime import UTC, datetime, timedelta

import grpc
import numpy as np
import pytest

from cutwatch.client import (
    AsyncClient,
    Client,
    MisuseError,
    RefusedError,
    Status,
    UnreachableError,
    connection,
)
from tests.support.processes import free_port, wait_for
from tests.support.signals import assert_same_outputs, decisions, lathe_signal, stream_all

SIGNAL = lathe_signal(4.5)


def test_the_async_client_sends_and_reads_at_once(up, client):
    async def streamed():
        async with (
            AsyncClient(up.gateway) as client,
            client.stream("sim-lathe-1", replay=True) as stream,
        ):

            async def send():
                for rows in np.split(SIGNAL, 45):
                    await stream.send(rows)
                stream.finish()

            sender = asyncio.create_task(send())
            outputs = [output async for output in stream.outputs()]
            await sender
            return outputs

    assert_same_outputs(asyncio.run(streamed()), stream_all(client, "sim-lathe-1", SIGNAL))


def test_subscribing(up):
    async def first_heard():
        async with AsyncClient(up.gateway) as client, client.stream("sim-lathe-heard") as stream:
            heard = asyncio.ensure_future(anext(client.subscribe("sim-lathe-heard")))
            while not heard.done():
                await stream.send(SIGNAL[:100])
                await asyncio.sleep(0.01)
            return heard.result()

    assert asyncio.run(first_heard()).machine == "sim-lathe-heard"


def test_polling_and_what_is_left_after_the_block(client):
    with client.stream("sim-lathe-polled") as stream:
        assert stream.poll() == []
        stream.send(SIGNAL[:500])
        assert [decision.hop for decision in wait_for(stream.poll)] == [4]
        stream.send(SIGNAL[500:700])
    assert [decision.hop for decision in stream.poll()] == [5, 6]
    with pytest.raises(MisuseError, match="finished"):
        stream.send(SIGNAL)


def test_one_send_may_be_far_larger_than_a_chunk_or_the_buffer(client):
    samples = np.sin(np.arange(1024 * 1100))
    outputs = stream_all(client, "bare-1", samples, len(samples), buffer_bytes=50_000)
    assert [decision.hop for decision in decisions(outputs)] == list(range(11_000))
    assert {r.code for decision in decisions(outputs) for r in decision.reasons} == {"NO_MODEL"}


def test_a_live_sender_faster_than_real_time_is_slowed_and_judged(client):
    outputs = stream_all(client, "hasty-fast", lathe_signal(200), 200_000, replay=False)
    assert [decision.able_to_monitor for decision in decisions(outputs)] == [True] * 1996


def test_decisions_are_dated_by_the_machines_clock(client):
    start = datetime(2030, 5, 1, 8, tzinfo=UTC)
    with client.stream("sim-lathe-1", replay=True) as stream:
        stream.send(SIGNAL[:600], time=start)
        stream.send(SIGNAL[600:700], time=start + timedelta(hours=1))
    assert [(d.time - start).total_seconds() for d in stream.poll()] == [0.5, 0.6, 3600.1]


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (SIGNAL.T, r"shape \(n, 8\)"),
        (SIGNAL[:, 0], r"shape \(n, 8\)"),
        (SIGNAL.astype(complex), "real numbers"),
        ([["a"] * 8], "real numbers"),
        ({"x_torque": [1.0]}, "together"),
        ({"coolant": [1.0]}, "no channel named coolant"),
    ],
)
def test_samples_that_cannot_be_sent_leave_the_stream_usable(client, samples, words):
    with client.stream("sim-lathe-1", replay=True) as stream:
        with pytest.raises(MisuseError, match=words):
            stream.send(samples)
        stream.send(SIGNAL[:500])
        assert stream.receive().status is Status.OK


def test_masked_samples_are_not_judged(client):
    masked = np.ma.masked_array(SIGNAL[:500])
    masked[450, 0] = np.ma.masked
    assert stream_all(client, "sim-lathe-1", masked)[0].reasons[0].code == "NOT_FINITE"


def test_refusals_are_typed(client):
    with pytest.raises(RefusedError, match="mill-9") as refusal:
        stream_all(client, "mill-9", SIGNAL)
    assert refusal.value.code == grpc.StatusCode.NOT_FOUND
    with pytest.raises(RefusedError, match="mill-9"):
        next(client.subscribe("mill-9"))
    with pytest.raises(MisuseError, match="2000 Hz"):
        stream_all(client, "sim-lathe-1", SIGNAL, rate_hz=2000)


def test_a_failure_that_was_never_read_is_raised_on_leaving(client):
    def send_past_the_limit():
        with client.stream("sim-lathe-1", replay=True) as stream:
            stream.skip(4000)
            stream.send(SIGNAL[:100])

    with pytest.raises(RefusedError, match="gap of over"):
        send_past_the_limit()


def test_no_gateway(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_WAIT_S", 0.2)
    address = f"127.0.0.1:{free_port()}"
    with Client(address) as client, pytest.raises(UnreachableError, match=address):
        stream_all(client, "sim-lathe-1", SIGNAL)


def test_a_status_from_a_newer_gateway_is_not_ok():
    assert Status(0) is Status(99) is Status.CANNOT_JUDGE
