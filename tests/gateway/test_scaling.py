"""Replicas and gateways that come and go under live streams."""

import asyncio
import socket
from contextlib import ExitStack

import grpc
import pytest
import yaml

from cutwatch.client import Context, RefusedError, Wear
from cutwatch.client.credentials import CredentialFolder
from cutwatch.runtime import discovery
from cutwatch.runtime.catalog import GATEWAY
from cutwatch.simulator.signals import CHANNELS
from cutwatch.v1.gateway_pb2 import SendChunkRequest
from cutwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from tests.support.deployment import Deployment, new_address
from tests.support.processes import wait_for
from tests.support.signals import (
    assert_same,
    decisions,
    lathe_signal,
    read_until,
    reports,
    stream_all,
)

WORN = lathe_signal(12.8, vb_mm=0.33)
# So many that each of two gateways owns some, but for one run in 30,000.
MACHINES = [f"sim-lathe-{number}" for number in range(16)]


@pytest.fixture(scope="module")
def site(config, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("scaling"), yaml.safe_load(config.read_text())) as site:
        for name in (GATEWAY, "cnn-quality"):
            site.addresses[name].append(new_address())
        site.start_all()
        yield site


class Cell(ExitStack):
    """Live streams that all send the same signal, a part at a time."""

    def __init__(self, client):
        super().__init__()
        self.streams = [self.enter_context(client.stream(name)) for name in MACHINES]
        self.outputs = [[] for _ in MACHINES]
        self._sent = 0

    def send_up_to(self, sample):
        for stream in self.streams:
            stream.send(WORN[self._sent : sample], context=Context(tool="T1"))
        self._sent = sample

    def judge_up_to(self, sample):
        self.send_up_to(sample)
        for stream, outputs in zip(self.streams, self.outputs, strict=True):
            outputs += read_until(stream, sample // 100 - 1)

    def assert_undisturbed(self, client):
        self.send_up_to(len(WORN))
        expected = stream_all(client, MACHINES[0], WORN)
        for stream, outputs in zip(self.streams, self.outputs, strict=True):
            stream.finish()
            outputs += stream.outputs()
            assert [decision.hop for decision in decisions(outputs)] == list(range(4, 128))
            assert all(decision.able_to_monitor for decision in decisions(outputs))
            assert decisions(outputs)[-1].wear.state is Wear.RED
            assert_same(reports(outputs), [report.message for report in reports(expected)])


def jobs_of(client):
    (service,) = (s for s in client.status().services if s.name == "cnn-quality")
    return {replica.address: replica.jobs for replica in service.replicas if replica.takes_work}


def test_a_new_replica_takes_its_share_and_one_that_leaves_is_drained(site):
    first, second = site.addresses["cnn-quality"]
    gateway = site.running[GATEWAY, 0]
    with site.client() as client, Cell(client) as cell:
        cell.judge_up_to(2000)
        site.start("cnn-quality", 1)
        before = wait_for(lambda: second in (jobs := jobs_of(client)) and jobs)
        cell.judge_up_to(4000)
        assert all(jobs > before[address] for address, jobs in jobs_of(client).items())
        cell.send_up_to(9000)
        site.running["cnn-quality", 0].__exit__()
        cell.assert_undisturbed(client)
    assert f"Drained cnn-quality at {first}" in gateway.log and "Lost" not in gateway.log


def test_gateways_share_the_machines_and_hand_them_over_in_mid_cut(site):
    with site.client(0) as client, Cell(client) as cell:
        cell.judge_up_to(2500)
        second = site.start(GATEWAY, 1)
        second.wait_for_log("is serving")
        with site.client(1) as other:
            wait_for(lambda: other.status().streams)
            cell.judge_up_to(6000)
            wait_for(lambda: client.status().streams + other.status().streams == len(MACHINES))
            assert client.status().streams and client.status().gateways == 2
        cell.send_up_to(10_000)
        second.__exit__()
        cell.assert_undisturbed(client)
        assert client.status().gateways == 1


def test_either_gateway_leads_to_the_one_owner(site):
    site.start(GATEWAY, 1).wait_for_log("is serving")
    with site.client(0) as one, site.client(1) as other:
        wait_for(lambda: one.status().gateways == other.status().gateways == 2)
        for machine in MACHINES[:8]:
            with one.stream(machine) as older, other.stream(machine) as newer:
                with pytest.raises(RefusedError) as refusal:
                    list(older.outputs())
                assert refusal.value.code == grpc.StatusCode.ABORTED
                assert asyncio.run(asyncio.wait_for(first_heard(one, machine, newer), 60))
        with pytest.raises(RefusedError, match="Unknown machine"):
            stream_all(one, "nowhere", WORN, replay=False)


def test_unary_calls_to_either_gateway_make_one_stream(site):
    tls = CredentialFolder(site.admin).current().for_channel()
    stubs = [GatewayServiceStub(grpc.secure_channel(a, tls)) for a in site.addresses[GATEWAY]]
    for machine in (f"{name}-unary" for name in MACHINES[:4]):
        hops = []
        for number, start in enumerate(range(0, 900, 300)):
            columns = zip(CHANNELS, WORN[start : start + 300].T.tolist(), strict=True)
            channels = {name: {"values": column} for name, column in columns}
            request = SendChunkRequest(machine=machine, channels=channels, first_index=start)
            outputs = stubs[number % 2].SendChunk(request, timeout=60).outputs
            hops += [output.decision.hop for output in outputs if output.HasField("decision")]
        assert hops == [4, 5, 6, 7, 8]


async def first_heard(client, machine, stream):
    hearing = asyncio.create_task(asyncio.to_thread(next, client.subscribe(machine)))
    while not hearing.done():
        stream.send(WORN[:100])
        await asyncio.sleep(0.01)
    return hearing.result().message.machine == machine


def test_streams_outlive_the_gateway_that_they_entered_by(site):
    """Both those that it judges and those that it passes on."""
    with site.client(1) as client, Cell(client) as cell:
        cell.judge_up_to(6000)
        site.running[GATEWAY, 1].__exit__()
        site.start(GATEWAY, 1)
        cell.judge_up_to(7000)
        cell.assert_undisturbed(client)


def test_a_name_stands_for_all_of_its_addresses_as_they_change(monkeypatch):
    answers = [["10.0.0.1", "fd00::1"], ["10.0.0.1", "fd00::1"], socket.gaierror(), ["10.0.0.2"]]
    published = []

    def resolve(host, port, *_):
        if isinstance(answer := answers.pop(0) if answers else ["10.0.0.2"], Exception):
            raise answer
        return [(0, 0, 0, "", (address, port)) for address in answer]

    async def follow():
        task = asyncio.create_task(discovery.discover(["127.0.0.1:1", "name:2"], published.append))
        while len(published) < 4:
            await asyncio.sleep(0.01)
        task.cancel()

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(discovery, "DNS_EVERY_S", 0)
    asyncio.run(follow())
    found = [addresses - {"127.0.0.1:1"} for addresses in published]
    assert found == [set(), {"10.0.0.1:2", "[fd00::1]:2"}, set(), {"10.0.0.2:2"}]
