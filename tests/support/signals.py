"""Signals, and ways to stream them."""

import numpy as np

from cutwatch.client import CutReport, Decision
from cutwatch.simulator.lathe import Lathe
from cutwatch.simulator.signals import CHANNELS
from cutwatch.v1 import gateway_pb2, signal_pb2

VIBRATION_X, VIBRATION_Z = CHANNELS.index("vibration_x"), CHANNELS.index("vibration_z")


def lathe_signal(seconds, seed=1000, first_pass=3, vb_mm=0.05, fault=None, fault_s=(0, 0)):
    """From pass 3, cuts run from 1 to 3.5 s, 5.5 to 7 s and 9 to 11.7 s. Pass 1 cuts to 9 s."""
    lathe = Lathe(seed, first_pass, vb_mm)
    start, end = (round(1000 * time) for time in fault_s)
    pieces = [lathe.read(start).samples]
    if fault:
        lathe.inject(fault)
        pieces.append(lathe.read(end - start).samples)
        lathe.repair()
    return np.concatenate([*pieces, lathe.read(round(1000 * seconds) - end).samples])


def stream_all(client, machine, samples, chunk=1000, replay=True, **options):
    with client.stream(machine, replay=replay, **options) as stream:
        for start in range(0, len(samples), chunk):
            stream.send(samples[start : start + chunk])
        stream.finish()
        return list(stream.outputs())


def decisions(outputs):
    return [output for output in outputs if isinstance(output, Decision)]


def reports(outputs):
    return [output for output in outputs if isinstance(output, CutReport)]


def read_until(stream, hop):
    outputs = []
    for output in stream.outputs():
        outputs.append(output)
        if isinstance(output, Decision) and output.hop >= hop:
            return outputs
    raise AssertionError(f"the stream ended before hop {hop}")


def codes(verdict):
    return {reason.code for reason in verdict.reasons}


def hops_with(outputs, code):
    return [decision.hop for decision in decisions(outputs) if code in codes(decision)]


def essence(message):
    """What must not depend on how a signal was sent: exact facts, and probabilities."""
    facts = [message.status, [reason.code for reason in message.reasons]]
    numbers = []
    for head in message.quality.heads:
        facts.append(head.label)
        numbers += [value for _, value in sorted(head.probabilities.items())]
    if hasattr(message, "hop"):
        facts += [message.hop, message.phase, message.anomaly.region, bool(message.alarm_id)]
        numbers += [value for _, value in sorted(message.anomaly.channel_scores.items())]
        wear = message.tool.verdict
    else:
        facts += [message.start_hop, message.end_hop, message.incomplete, message.block]
        numbers += [message.anomaly.mean_score, message.anomaly.judged_hops]
        wear = message.wear
    facts.append(wear.wear)
    numbers += [wear.vb_mm, *(value for _, value in sorted(wear.probabilities.items()))]
    return facts, numbers


def assert_same(outputs, expected_messages):
    assert len(outputs) == len(expected_messages) > 0
    for output, expected in zip(outputs, expected_messages, strict=True):
        (facts, numbers), (their_facts, their_numbers) = essence(output.message), essence(expected)
        assert facts == their_facts
        np.testing.assert_allclose(numbers, their_numbers, atol=1e-4, rtol=0)


def assert_same_outputs(outputs, expected):
    for kind in (decisions, reports):
        assert_same(kind(outputs), [output.message for output in kind(expected)])


def opening(machine="sim-lathe-1", **fields):
    fields = {"stream_id": "raw", "mode": gateway_pb2.STREAM_MODE_REPLAY} | fields
    return gateway_pb2.MonitorRequest(open=gateway_pb2.Open(machine=machine, **fields))


def raw_chunk(rows, first_index, rate_hz=1000, **fields):
    block = signal_pb2.SampleBlock(
        rate_hz=rate_hz,
        first_index=first_index,
        channel_count=rows.shape[1],
        samples=rows.astype("<f4").tobytes(),
    )
    return gateway_pb2.MonitorRequest(chunk=signal_pb2.Chunk(blocks=[block], **fields))
