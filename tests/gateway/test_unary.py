"""For scripts that cannot hold a stream, and clients in other languages."""

import json
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pytest

from cutwatch.client.outputs import typed
from cutwatch.simulator.signals import CHANNELS
from cutwatch.v1 import decision_pb2, gateway_pb2, gateway_pb2_grpc
from tests.support.live import GOOD_CUT
from tests.support.peers import node_modules, program
from tests.support.processes import environment, wait_for
from tests.support.signals import decisions, hops_with, reports, stream_all


def request(machine, start, end, first=0, **fields):
    channels = {
        name: {"values": column}
        for name, column in zip(CHANNELS, GOOD_CUT[start:end].T.tolist(), strict=True)
    }
    return {"machine": machine, "channels": channels, "first_index": first + start} | fields


@pytest.fixture
def send(up):
    with grpc.insecure_channel(up.gateway) as channel:
        call = gateway_pb2_grpc.GatewayServiceStub(channel).SendChunk
        yield lambda fields: [
            *map(typed, call(gateway_pb2.SendChunkRequest(**fields), timeout=60).outputs)
        ]


def scores(outputs):
    return [decision.anomaly.score for decision in decisions(outputs)]


def test_each_call_returns_the_decisions_that_a_stream_would(send, client):
    name, outputs = "sim-lathe-unary", []
    for start in range(0, 4500, 250):
        chunk = request(name, start, start + 250, first=10**12, context={"tool": "T3"})
        outputs += (answer := send(chunk))
        assert send(chunk)[: len(answer)] == answer
        assert [d.hop for d in decisions(outputs)] == list(range(4, (start + 250) // 100))
    assert scores(outputs) == pytest.approx(scores(stream_all(client, name, GOOD_CUT)), abs=1e-4)
    assert client.state(name).status == decision_pb2.STATUS_OK
    assert wait_for(lambda: client.cuts(machine=name))[0].report.context.tool == "T3"

    assert hops_with(send(request(name, 100, 300, first=10**12 + 4500)), "GAP") == [45, 46, 47]
    again = send(request(name, 0, 600))
    assert [d.hop for d in decisions(again)] == [4, 5] and not reports(again)


def test_a_script_that_stops_reads_no_old_ok_and_takes_no_one_elses_machine(send, client):
    name = "sim-lathe-stopped"
    send(request(name, 0, 500) | {"first_index": None})
    state = wait_for(lambda: (now := client.state(name)).stale and now)
    assert (state.latest.status, state.status) == (
        decision_pb2.STATUS_OK,
        decision_pb2.STATUS_CANNOT_JUDGE,
    )
    with client.stream(name), pytest.raises(grpc.RpcError, match="Another client"):
        send(request(name, 0, 500))
    with pytest.raises(grpc.RpcError, match="no channel named hum"):
        send({"machine": name, "channels": {"hum": {"values": [1]}}})
    with pytest.raises(grpc.RpcError, match="Unknown machine"):
        send(request("nobody", 0, 1))
    assert len(send(request(name, 0, 500))) == 1


def test_grpcurl(up):
    def call(method, content):
        command = [program("grpcurl"), "-plaintext", "-d", "@", up.gateway, f"cutwatch.v1.{method}"]
        done = subprocess.run(
            command, input=json.dumps(content), capture_output=True, text=True, check=True
        )
        return json.loads(done.stdout)

    (output,) = call("GatewayService/SendChunk", request("sim-lathe-curl", 0, 500))["outputs"]
    state = call("FloorService/GetMachineState", {"machine": "sim-lathe-curl"})["state"]
    assert state["latest"] == output["decision"] and state["latest"]["status"] == "STATUS_OK"


def test_the_javascript_client(up, client, tmp_path):
    np.savetxt(
        file := tmp_path / "signal.csv",
        GOOD_CUT[:, ::-1],
        delimiter=",",
        header=",".join(CHANNELS[::-1]),
        comments="",
    )
    script = Path(__file__).parents[2] / "examples/node/stream.js"
    printed = subprocess.check_output(
        ["node", script, up.gateway, "sim-lathe-1", file],
        env=environment({"NODE_PATH": str(node_modules())}),
        text=True,
    )
    expected = scores(stream_all(client, "sim-lathe-1", GOOD_CUT))
    assert [float(line.split()[2]) for line in printed.splitlines()] == pytest.approx(
        expected, abs=1e-4
    )
