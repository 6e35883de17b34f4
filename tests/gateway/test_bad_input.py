"""Through raw gRPC, since the SDK would not send most of this."""

import grpc
import numpy as np
import pytest
from grpc import StatusCode

from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import gateway_pb2_grpc, signal_pb2
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.gateway_pb2 import MonitorRequest
from tests.support.signals import assert_same_outputs, lathe_signal, opening, raw_chunk, stream_all

X = lathe_signal(8)
GOOD = [opening(), raw_chunk(X[:1000], 0)]


def monitor(up, requests):
    """The decisions that came, and the error that ended the call, if one did."""
    decisions = []
    with grpc.insecure_channel(up.gateway) as channel:
        try:
            for response in gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(iter(requests)):
                decisions += [o.decision for o in response.outputs if o.HasField("decision")]
        except grpc.RpcError as error:
            return decisions, error
    return decisions, None


def altered(**fields):
    request = raw_chunk(X[1000:1100], 1000)
    for name, value in fields.items():
        setattr(request.chunk.blocks[0], name, value)
    return request


def declaring(**channel):
    return [opening("bare-1", channels=[signal_pb2.Channel(**channel)])]


INVALID = StatusCode.INVALID_ARGUMENT
BAD_CHUNKS = {
    "channel count": (raw_chunk(X[:100, :7], 1000), INVALID, "7 channels"),
    "no channels": (altered(channel_count=0), INVALID, "0 channels"),
    "rate": (altered(rate_hz=2000), INVALID, "2000 Hz"),
    "NaN rate": (altered(rate_hz=np.nan), INVALID, "nan Hz"),
    "ragged": (altered(samples=b"12345"), INVALID, "whole rows"),
    "out of order": (raw_chunk(X[:100], 500), INVALID, "out of order"),
    "far ahead": (altered(first_index=2**64 - 1), StatusCode.OUT_OF_RANGE, "gap of over"),
    "time": (altered(first_time_ns=-5), INVALID, "first_time_ns"),
    "no blocks": (MonitorRequest(chunk=signal_pb2.Chunk()), INVALID, "blocks"),
    "second open": (opening(), INVALID, "must be a chunk"),
    "long label": (raw_chunk(X[:1], 1000, context={"part": "p" * 257}), INVALID, "part is longer"),
}
BAD_OPENINGS = {
    "unknown machine": ([opening("mill-9")], StatusCode.NOT_FOUND, "mill-9"),
    "no name": ([opening("")], INVALID, "name"),
    "control characters": ([opening("sim-lathe-\x1b[2J")], INVALID, "printable"),
    "no mode": ([opening(mode=0)], INVALID, "mode"),
    "no id": ([opening(stream_id="")], INVALID, "stream_id"),
    "no open": (GOOD[1:], INVALID, "first message"),
    "nothing": ([], INVALID, "first message"),
    "unknown channel": (declaring(name="y"), INVALID, "Channel y"),
    "declared rate": (declaring(name="x", rate_hz=1000), INVALID, "1024 Hz"),
    "missing channel": ([opening(channels=[{"name": "x_torque"}])], INVALID, "vibration_z"),
    "unit": ([opening(channels=[{"name": "x_torque", "unit": "Nm"}])], INVALID, "in V, not Nm"),
    "damaged checkpoint": ([opening(checkpoint=b"\xff\xff")], INVALID, "checkpoint"),
    "foreign checkpoint": (
        [opening(checkpoint=Checkpoint(machine="other").SerializeToString())],
        StatusCode.FAILED_PRECONDITION,
        "another machine",
    ),
    "too large": (
        [opening(), raw_chunk(np.zeros((140_000, 8)), 0)],
        StatusCode.RESOURCE_EXHAUSTED,
        "larger than max",
    ),
}


@pytest.mark.parametrize("case", BAD_CHUNKS)
def test_a_bad_chunk_is_refused_after_the_hops_before_it(up, case):
    request, code, words = BAD_CHUNKS[case]
    decisions, error = monitor(up, [*GOOD, request])
    assert error.code() == code and words in error.details()
    assert [decision.hop for decision in decisions] == list(range(4, 10))


@pytest.mark.parametrize("case", BAD_OPENINGS)
def test_a_bad_start_is_refused(up, case):
    requests, code, words = BAD_OPENINGS[case]
    decisions, error = monitor(up, requests)
    assert error.code() == code and words in error.details()
    assert not decisions


def test_swapped_chunks_give_a_gap_and_then_a_refusal(up):
    late, early = raw_chunk(X[1000:1100], 1000), raw_chunk(X[1100:1200], 1100)
    decisions, error = monitor(up, [*GOOD, early, late])
    assert {reason.code for reason in decisions[-2].reasons} == {pb.REASON_CODE_GAP}
    assert "out of order" in error.details()


def test_a_repeated_chunk_is_dropped(up):
    chunks = [raw_chunk(X[start : start + 100], start) for start in range(0, 1000, 100)]
    decisions, error = monitor(up, [opening(), *chunks[:6], *chunks[4:]])
    assert error is None
    assert [(d.hop, d.status) for d in decisions] == [(hop, pb.STATUS_OK) for hop in range(4, 10)]


def test_bad_streams_disturb_no_other(up, client):
    with client.stream("sim-lathe-1", replay=True) as stream:
        cases = [[*GOOD, request] for request, _, _ in BAD_CHUNKS.values()]
        for piece, requests in zip(np.array_split(X, len(cases)), cases, strict=True):
            stream.send(piece)
            assert monitor(up, requests)[1]
        stream.finish()
        assert_same_outputs(list(stream.outputs()), stream_all(client, "sim-lathe-1", X))
