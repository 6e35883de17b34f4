import queue
import time

import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from cutwatch.client import RefusedError, Wear
from cutwatch.runtime.catalog import SERVICES
from cutwatch.v1 import gateway_pb2, gateway_pb2_grpc
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from tests.support.processes import is_serving
from tests.support.signals import lathe_signal, opening, raw_chunk, read_until, reports, stream_all

SIGNAL = lathe_signal(4.5)
FULL_NAMES = {"gateway": "cutwatch.v1.GatewayService"} | {
    name: service.full_name for name, service in SERVICES.items()
}


@pytest.fixture
def stub(up):
    with grpc.insecure_channel(up.gateway) as channel:
        yield gateway_pb2_grpc.GatewayServiceStub(channel)


@pytest.mark.parametrize("name", FULL_NAMES)
def test_each_service_is_a_process_with_health_and_reflection(up, name):
    address = up.addresses[name]
    listening = [c.laddr for c in up.service(name).net_connections() if c.status == "LISTEN"]
    assert int(address.rpartition(":")[2]) in [port for _, port in listening]
    assert all(host.endswith("127.0.0.1") for host, _ in listening)
    assert is_serving(address) and is_serving(address, FULL_NAMES[name])
    with grpc.insecure_channel(address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert FULL_NAMES[name] in database.get_services()
        assert database.FindFileContainingSymbol(FULL_NAMES[name]).service[0].method


def test_a_newer_stream_fences_the_older(client):
    with client.stream("sim-lathe-fenced") as older:
        older.send(SIGNAL[:1000])
        read_until(older, 9)
        assert stream_all(client, "sim-lathe-fenced", SIGNAL, replay=False)
        with pytest.raises(RefusedError, match="newer stream") as refusal:
            older.receive()
    assert refusal.value.code == grpc.StatusCode.ABORTED


def test_a_fenced_stream_cannot_come_back(stub):
    def open_live(stream_id):
        live = opening("sim-lathe-gone", stream_id=stream_id, mode=gateway_pb2.STREAM_MODE_LIVE)
        return list(stub.Monitor(iter([live])))

    assert open_live("old") and open_live("old") and open_live("new")
    with pytest.raises(grpc.RpcError, match="ABORTED"):
        open_live("old")


def test_a_subscriber_gets_the_live_outputs_and_no_replay(client, stub):
    subscription = stub.Subscribe(gateway_pb2.SubscribeRequest(machine="sim-lathe-followed"))
    assert not next(subscription).outputs
    stream_all(client, "sim-lathe-followed", SIGNAL)
    sent = stream_all(client, "sim-lathe-followed", SIGNAL, replay=False)
    heard = []
    while len(heard) < len(sent):
        heard += [getattr(o, o.WhichOneof("kind")) for o in next(subscription).outputs]
    subscription.cancel()
    assert heard == [output.message for output in sent]


def test_a_client_that_never_reads_holds_up_no_other(client, stub):
    requests = queue.SimpleQueue()
    requests.put(opening())
    requests.put(raw_chunk(SIGNAL, 3_000_000))  # 30,000 decisions on the gap before it
    call = stub.Monitor(iter(requests.get, None))
    try:
        assert len(stream_all(client, "sim-lathe-other", SIGNAL, replay=False)) == 42
    finally:
        call.cancel()
        requests.put(None)


def resumed(stub, machine, **state):
    """The decisions of a live stream that comes from another gateway, at hop 50."""
    checkpoint = Checkpoint(machine=machine, stream_id="moved", hop_ms=100, next_hop=50, **state)
    fields = {"mode": gateway_pb2.STREAM_MODE_LIVE, "checkpoint": checkpoint.SerializeToString()}
    requests = [opening(machine, stream_id="moved", **fields), raw_chunk(SIGNAL[:1000], 4100)]
    return [o.decision for r in stub.Monitor(iter(requests)) for o in r.outputs if o.decision.hop]


def test_a_stream_from_another_gateway_fences_only_an_older_one(client, stub):
    stream_all(client, "sim-lathe-moved", SIGNAL[:500], replay=False)
    with pytest.raises(grpc.RpcError, match="ABORTED"):
        resumed(stub, "sim-lathe-moved", opened_ns=time.time_ns() - 60 * 10**9)
    assert resumed(stub, "sim-lathe-moved", opened_ns=time.time_ns())


def test_what_another_gateway_has_learned_of_a_tool_counts_over_what_we_knew(client, stub):
    (report,) = reports(stream_all(client, "sim-lathe-worn", SIGNAL, replay=False))
    assert report.wear.state is Wear.GREEN
    red = {"key": "tool/", "revised_ns": time.time_ns(), "tool": {"verdict": {"wear": "WEAR_RED"}}}
    (decision,) = resumed(stub, "sim-lathe-worn", opened_ns=time.time_ns(), facts=[red])
    assert decision.tool.verdict.wear == Wear.RED.value
