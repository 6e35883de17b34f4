"""A real TorchServe, on what `cutwatch export` writes, behind the two network services."""

import json
import shutil
import urllib.request
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from cutwatch.client import Client, Status
from cutwatch.runtime.catalog import ANOMALY
from cutwatch.runtime.engines import Runtime
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from tests.conftest import BUNDLES
from tests.support.processes import Up, cutwatch, free_port
from tests.support.signals import decisions, stream_all
from tests.support.torchserve import running_torchserve

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="TorchServe needs Java 17")


def judged(gateway, signal):
    with Client(gateway) as client:
        return decisions(stream_all(client, "sim-lathe-1", signal))


def probabilities(decision):
    heads = [head.probabilities for head in decision.quality.values()]
    return [
        p for named in (*heads, decision.anomaly.channel_scores) for _, p in sorted(named.items())
    ]


@needs_java
def test_torchserve_gives_the_same_verdicts_and_its_loss_gives_none(up, config, tmp_path):
    lathe, port, store = Lathe(3), free_port(), tmp_path / "store"
    healthy = lathe.read(3000).samples
    lathe.inject(Fault.CHATTER)
    signal = np.concatenate([healthy, lathe.read(5000).samples])
    cutwatch("export", BUNDLES["quality"], BUNDLES["anomaly"], "--out", store)
    options = ["--runtime=torchserve", f"--torchserve-port={port}"]
    with ExitStack() as torchserve:
        launcher = torchserve.enter_context(running_torchserve(store, port))
        with Up(tmp_path / "log", config, options=options) as served:
            theirs = judged(served.gateway, signal)
            family = psutil.Process(launcher.pid).children(recursive=True)
            sockets = [s for p in family for s in p.net_connections() if s.status == "LISTEN"]
            torchserve.close()
            orphaned = judged(served.gateway, healthy)
    ours = judged(up.gateway, signal)
    assert [d.status for d in theirs] == [d.status for d in ours]
    assert {Status.OK, Status.ALARM} <= {d.status for d in ours}
    np.testing.assert_allclose(*([*map(probabilities, run)] for run in (theirs, ours)), atol=1e-4)
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}
    assert {d.status for d in orphaned} == {Status.CANNOT_JUDGE}
    assert "TorchServe at" in orphaned[0].reasons[0].text


@needs_java
def test_a_torchserve_without_this_bundle_is_refused_at_the_start(tmp_path):
    cutwatch("export", BUNDLES["anomaly"], "--out", tmp_path)
    with running_torchserve(tmp_path, port := free_port()):
        options = ["--port=0", "--runtime=torchserve", f"--torchserve-port={port}"]
        done = cutwatch("up", *options, check=False)
    assert done.returncode == 1 and "does not serve quality-" in done.stderr
    assert "cutwatch export" in done.stderr and "Traceback" not in done.stderr


def test_export_refuses_a_wear_bundle_and_a_folder_in_use(tmp_path):
    done = cutwatch("export", BUNDLES["wear"], "--out", tmp_path / "new", check=False)
    assert done.returncode == 1 and "judges wear" in done.stderr and not any(tmp_path.iterdir())
    (tmp_path / "config.properties").write_text("mine")
    assert cutwatch("export", BUNDLES["anomaly"], "--out", tmp_path, check=False).returncode == 1
    assert (tmp_path / "config.properties").read_text() == "mine"


@needs_java
def test_a_replica_adds_a_bundle_to_the_store_and_removes_it_with_its_last_use(
    demo_bundles, tmp_path
):
    cutwatch("export", BUNDLES["quality"], "--out", tmp_path)
    port, *_ = [free_port() for _ in range(4)]
    settings = {"enable_model_api": "true", "management_address": f"http://127.0.0.1:{port + 3}"}
    servicer = ANOMALY.servicer(Runtime("torchserve", 1, port, tmp_path))

    def models():
        listed = json.load(urllib.request.urlopen(f"{settings['management_address']}/models"))
        return {model["modelName"].partition("-")[0] for model in listed["models"]}

    with running_torchserve(tmp_path, port, settings):
        network = servicer.load(demo_bundles["anomaly"])
        assert models() == {"anomaly", "quality"}
        del network
        assert models() == {"quality"} and not list(tmp_path.glob("anomaly-*"))
