"""The configuration and the bundles change under a running stream."""

import contextlib
import copy
import json
import shutil

import grpc
import numpy as np
import pytest

from cutwatch.client import RefusedError
from cutwatch.runtime.bundles import Weights, read_bundle, write_bundle
from cutwatch.v1 import gateway_pb2, gateway_pb2_grpc
from tests.conftest import BUNDLES
from tests.support.deployment import metric, replace_file
from tests.support.networks import untrained_bundle
from tests.support.processes import Up, cutwatch, wait_for
from tests.support.signals import (
    assert_same,
    codes,
    decisions,
    lathe_signal,
    opening,
    raw_chunk,
    read_until,
    reports,
    stream_all,
)

LATHE = lathe_signal(12.8)
NOISE = np.random.default_rng(0).standard_normal((60_000, 2))
PATIENT = {"deadline_ms": 60_000}
CHANNELS = [{"name": f"c{n}", "rate_hz": 1000} for n in range(2)]
START = {
    "profiles": {
        "lathe": PATIENT | {"simulated": True, "bundles": {kind: kind for kind in BUNDLES}},
        "mill": PATIENT | {"channels": CHANNELS, "bundles": {"anomaly": "short"}},
    },
    "machines": {"lathe-1": "lathe", "mill-*": "mill"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reloading")
    for kind, path in BUNDLES.items():
        shutil.copytree(path, folder / kind)
    untrained_bundle(folder / "short", "roughlstm", 2, 50, 50)
    untrained_bundle(folder / "long", "cnn", 2, 3000, 100)
    replace_file(folder / "cutwatch.yaml", START)
    return folder


@pytest.fixture(scope="module")
def up(folder):
    with Up(folder / "log", folder / "cutwatch.yaml") as running:
        yield running


@pytest.fixture
def change(client, folder):
    """Rewrites the configuration, and waits until it is served or refused."""

    @contextlib.contextmanager
    def changing():
        yield (content := copy.deepcopy(START))
        replace_file(folder / "cutwatch.yaml", content)
        before = client.status()
        wait_for(
            lambda: (
                (now := client.status()).config_sha256 != before.config_sha256 or now.config_error
            )
        )

    start = client.status().config_sha256
    yield changing
    replace_file(folder / "cutwatch.yaml", START)
    wait_for(lambda: (now := client.status()).config_sha256 == start and not now.config_error)


def edited(source, target, **fields):
    """The same weights under another manifest, and so another version."""
    if source != target:
        shutil.copytree(source, target)
    manifest = json.loads((target / "manifest.json").read_text())
    (target / "manifest.json").write_text(json.dumps(manifest | fields))
    return read_bundle(target).version


def served(client, profile):
    return next(dict(p.bundles) for p in client.status().profiles if p.name == profile)


def test_new_bundles_take_over_in_mid_cut_on_the_same_call(up, client, folder):
    old, heard = served(client, "lathe"), []

    def requests():
        yield opening("lathe-1", mode=gateway_pb2.STREAM_MODE_LIVE)
        yield raw_chunk(LATHE[:2000], 0)
        wait_for(lambda: heard and heard[-1].decision.hop == 19)
        new.update({k: edited(folder / k, folder / k, evaluation={"split": "new"}) for k in old})
        wait_for(lambda: served(client, "lathe") == new)
        yield from (raw_chunk(LATHE[n : n + 100], n) for n in range(2000, 5000, 100))

    new = {}
    with grpc.insecure_channel(up.gateway) as channel:
        for response in gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(requests()):
            heard += response.outputs
    hops = [output.decision for output in heard if output.HasField("decision")]
    assert [hop.hop for hop in hops] == list(range(4, 50)) and all(h.able_to_monitor for h in hops)
    for kind in ("quality", "anomaly"):
        versions = [getattr(hop, kind).bundle_version for hop in hops]
        assert versions == [old[kind]] * 17 + [new[kind]] * 29
    (report,) = (output.cut_report for output in heard if output.HasField("cut_report"))
    (replayed,) = reports(stream_all(client, "lathe-1", LATHE[:5000]))
    assert_same([replayed], [report])
    assert report.wear.bundle_version == new["wear"]


def test_a_longer_window_starts_once_it_has_filled_and_a_replay_keeps_its_bundles(client, change):
    with client.stream("mill-1") as live, client.stream("mill-1", replay=True) as replay:
        live.send(NOISE[:5000])
        outputs = read_until(live, 49)
        with change() as content:
            content["profiles"]["mill"]["bundles"]["quality"] = "long"
        for stream in (live, replay):
            for start in range(5000, 12_000, 100):
                stream.send(NOISE[start : start + 100])
            stream.finish()
        outputs += live.outputs()
        assert not any(decision.quality for decision in replay.decisions())
    assert [decision.hop for decision in decisions(outputs)] == list(range(120))
    assert all(decision.able_to_monitor for decision in decisions(outputs))
    assert 50 < next(decision.hop for decision in decisions(outputs) if decision.quality) <= 80
    assert "CUT_INCOMPLETE" in codes(reports(outputs)[0])  # quality has seen only a part of it


def test_a_machine_is_added_and_one_with_other_channels_keeps_its_profile(up, client, change):
    with pytest.raises(RefusedError, match="Unknown machine"):
        stream_all(client, "lathe-2", LATHE[:500])
    with client.stream("mill-1") as stream:
        with change() as content:
            content["machines"]["lathe-2"] = "lathe"
            content["profiles"]["mill"]["channels"] = [CHANNELS[1] | {"gain": 2}, CHANNELS[0]]
        assert stream_all(client, "lathe-2", LATHE[:500], replay=False)
        assert client.status().outdated_streams == 1
        stream.send(NOISE[:100] * [1, 0])
        assert stream.receive().reasons[0].channel == "c1"
        # Resumed under the new order of channels, its columns still mean what they did.
        up.service("gateway").kill()
        stream.send(NOISE[:100] * [1, 0])
        assert {r.channel for r in stream.receive().reasons if r.code == "SENSOR_DEAD"} == {"c1"}


@pytest.mark.parametrize("fault", ["checksum", "cannot load bundle", "not valid YAML"])
def test_what_is_broken_leaves_the_old_serving_and_says_so(up, client, change, folder, fault):
    old, broken = served(client, "mill"), folder / fault
    manifest = read_bundle(folder / "short").manifest
    write_bundle(broken, manifest, Weights(b"no graph", b"no tensors"))
    if fault == "checksum":
        (broken / "model.onnx").write_bytes(b"half")
    with client.stream("mill-1") as stream:
        if fault == "not valid YAML":
            (folder / "cutwatch.yaml").write_text("profiles: [")
        else:
            with change() as content:
                content["profiles"]["mill"]["bundles"]["anomaly"] = fault
        assert fault in wait_for(lambda: client.status().config_error) and fault in up.log
        assert metric(up.addresses["metrics"], "cutwatch_config_refused") == 1
        if fault == "checksum":  # a replica that restarts gets the old one too
            done = cutwatch("check", "--gateway", up.gateway, check=False)
            assert done.returncode == 1 and "does not match its checksum" in done.stderr
            up.service("roughlstm-anomaly").kill()
            stream_all(client, "mill-2", NOISE[:100])
        stream.send(NOISE[:100])
        assert stream.receive().message.anomaly.bundle_version == old["anomaly"]


def test_a_shadow_counts_its_disagreement_and_changes_no_verdict(up, client, change, folder):
    def count(kind, outcome):
        name = "cutwatch_shadow_comparisons_total"
        return metric(up.addresses["metrics"], name, kind=kind, outcome=outcome)

    heads = json.loads((folder / "quality/manifest.json").read_text())["heads"]
    heads[0]["labels"] = ["other"] * (len(heads[0]["limits"]) - 1)
    edited(folder / "quality", folder / "renamed", heads=heads)
    edited(folder / "anomaly", folder / "same", recording_score=0.9)
    edited(folder / "wear", folder / "same-wear", min_cut_s=0.01)
    with change() as content:
        shadows = {"quality": "renamed", "anomaly": "same", "wear": "same-wear"}
        content["profiles"]["lathe"]["shadow"] = shadows
    replayed = stream_all(client, "lathe-1", LATHE[:4500])
    with client.stream("lathe-1") as stream:
        stream.send(LATHE[:400])
        outputs = []
        for hop in range(4, 45):
            stream.send(LATHE[100 * hop :][:100])
            outputs += read_until(stream, hop)
            wait_for(lambda hop=hop: count("anomaly", "agreed") == hop - 3)
    assert [d.message.quality.heads[0].label for d in decisions(outputs)] == [
        d.message.quality.heads[0].label for d in decisions(replayed)
    ]
    wait_for(lambda: count("wear", "agreed") == 1)
    assert count("quality", "disagreed") > 15 and count("anomaly", "disagreed") == 0


def test_a_suspended_stream_gets_a_checkpoint_of_all_that_it_sent(up):
    suspend = gateway_pb2.MonitorRequest(suspend=gateway_pb2.Suspend())
    requests = [opening("mill-1"), raw_chunk(NOISE[:1350], 0), suspend]
    responses = []
    with (
        grpc.insecure_channel(up.gateway) as channel,
        pytest.raises(grpc.RpcError, match="UNAVAILABLE"),
    ):
        responses.extend(gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(iter(requests)))
    assert responses[-1].ack.needed[0].end == 1300
    assert not any(o.HasField("cut_report") for response in responses for o in response.outputs)
