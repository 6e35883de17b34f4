"""One release, from `helm install` on. Later tests build on what earlier ones have deployed."""

import base64
import contextlib
import json
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psycopg
import pytest
import trustme

from cutwatch.recordings.datasets import find_entries
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.signals import CHANNELS
from cutwatch.store.database import MIGRATIONS
from cutwatch.v1.gateway_pb2 import STREAM_MODE_LIVE, SubscribeRequest
from tests.conftest import BUNDLES, PASSWORD
from tests.support.next_release import add_migration
from tests.support.processes import json_lines, wait_for
from tests.support.signals import lathe_signal, opening

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(900)]

# So many that each of three replicas gets some, but for one run in 5,000.
MACHINES = 24
# Fewer, since all pods start at once. Each of two gateways gets some, but for one run in 2,000.
UPGRADED_MACHINES = 12


def secret(release, holder):
    data = release.namespace.get(f"secret/cutwatch-{holder}-tls")["data"]
    return {name: base64.b64decode(content).decode() for name, content in data.items()}


def jobs_of(status, name="cnn-quality"):
    (service,) = (service for service in status["services"] if service["name"] == name)
    return [int(replica["jobs"]) for replica in service["replicas"] if replica["takesWork"]]


def names(pods):
    return {pod["metadata"]["name"] for pod in pods}


@contextlib.contextmanager
def under_load(workstation, count=MACHINES):
    """Afterwards, every hop has had one decision, which every model has judged."""
    pod, machines = workstation.pod, []
    pod.run("rm", "-f", "running", "stop")
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(pod.run, "python", "load.py", "cutwatch:50443", "admin", count)
        try:
            wait_for(
                lambda: load.done() or not pod.run("test", "-e", "running", check=False).returncode
            )
            yield machines
        finally:
            pod.run("touch", "stop")
    machines += json.loads(load.result().stdout)
    reasons = sum((Counter(machine["reasons"]) for machine in machines), Counter())
    decisions = sum(len(machine["hops"]) for machine in machines)
    slowest_s = max(machine["slowest_s"] for machine in machines)
    print(f"{decisions} decisions, the slowest in {slowest_s:.2f} s")
    assert not reasons.keys() & {"SERVICE_UNAVAILABLE", "SERVICE_FAILED", "GAP", "LATE"}
    for machine in machines:
        assert machine["hops"] == list(range(4, machine["sent"]))
        starts = range(0, machine["sent"], 50)
        assert machine["cuts"] == [[n, min(n + 50, machine["sent"]), False] for n in starts]


def test_helm_test_passes(release):
    assert "tool-wear-classifier" in release.helm("test", "--logs").stdout


def test_pods_hold_and_may_do_only_what_they_need(release):
    script = """
import importlib.util, json, os, shutil
modules = [m for m in ("torch", "pyarrow", "numba") if importlib.util.find_spec(m)]
programs = [name for name in ("cc", "gcc", "clang") if shutil.which(name)]
token = os.path.exists("/var/run/secrets/kubernetes.io")
print(json.dumps([os.getuid(), modules, programs, token, os.listdir("/app/cutwatch")]))
"""
    packages = {name: name.replace("-", "_") for name in (GATEWAY, *SERVICES)}
    for name, package in packages.items():
        done = release.namespace.kubectl(
            "exec", f"deploy/cutwatch-{name}", "--", "python", "-c", script
        )
        user, modules, programs, has_token, held = json.loads(done.stdout)
        assert user != 0 and not programs and has_token == (name == GATEWAY)
        assert modules == ["numba"] * (
            name in ("cnn-quality", "roughlstm-anomaly", "feature-extraction")
        )
        assert set(held) & {*packages.values(), "training"} == {package}

    def may(account, *action):
        user = f"--as=system:serviceaccount:{release.namespace.name}:cutwatch-{account}"
        return (
            release.namespace.kubectl("auth", "can-i", user, *action, check=False).returncode == 0
        )

    assert may("gateway", "watch", "endpointslices") and may(
        "renewal", "get", "secret/cutwatch-ca-tls"
    )
    assert not may("gateway", "get", "secret/cutwatch-ca-tls") and not may(
        "gateway", "list", "pods"
    )
    assert not may("renewal", "get", "secret/other") and not may("renewal", "create", "secrets")


def test_a_bosch_recording_gets_its_decisions_from_a_bundle_trained_here(
    real_data, release, volume, workstation, tmp_path
):
    bosch, bundle = real_data / "bosch", tmp_path / "bundle"
    (summary,) = json_lines("train", "anomaly", bosch, "--out", bundle, "--windows=10000")
    volume.put(bundle, "bundles/bosch")
    release.values["profiles"]["mill"] = {"bundles": {"anomaly": "bosch"}}
    release.values["machines"]["mill-1"] = "mill"
    pods = names(release.pods())
    release.deploy()
    release.refresh_volumes()
    release.helm("test")
    assert names(release.pods()) == pods
    held_out = [entry for entry in find_entries(bosch) if entry.name in summary["held_out"]]
    scores = {}
    for label in ("good", "bad"):
        file = next(entry.path for entry in held_out if entry.cell("label") == label)
        decisions = workstation.replay(file, "--machine=mill-1", "--rate=2000")
        assert [int(decision["hop"]) for decision in decisions] == list(range(len(decisions)))
        assert {d["anomaly"]["bundleVersion"] for d in decisions} == {read_bundle(bundle).version}
        scores[label] = np.mean([decision["anomaly"]["score"] for decision in decisions])
        (offline,) = json_lines("predict", bundle, file)
        assert scores[label] == pytest.approx(offline["score"], abs=1e-4)
    assert scores["bad"] > scores["good"]


def test_strangers_are_refused_and_no_secret_is_logged(release, workstation):
    def files(folder):
        return {file.name: file.read_text() for file in folder.iterdir()}

    def signed_by(authority, **validity):
        leaf = authority.issue_cert("client.test", common_name="cell-a", **validity)
        pems = {"tls.key": leaf.private_key_pem, "tls.crt": leaf.cert_chain_pems[0]}
        return anonymous | {name: pem.bytes().decode() for name, pem in pems.items()}

    def writing(machine, tls, port=50443):
        request = opening(machine, mode=STREAM_MODE_LIVE).SerializeToString().hex()
        return f"cutwatch:{port}", "/cutwatch.v1.GatewayService/Monitor", request, tls

    def calling_a_model(tls):
        method = "/cutwatch.v1.CnnQualityService/JudgeQuality"
        return "cutwatch-cnn-quality:50443", method, "", tls, "cnn-quality.cutwatch.internal"

    own = secret(release, "ca")
    ours = trustme.CA.from_pem(own["ca.crt"].encode(), own["ca.key"].encode())
    anonymous, yesterday = {"ca.crt": own["ca.crt"]}, datetime.now(UTC) - timedelta(1)
    certificate, token = files(release.issue("cell-a")), files(release.issue("cell-a", "--token"))
    forged = token | {"token": token["token"][:-4] + "AAAA"}
    follow = SubscribeRequest(machine="watched-b").SerializeToString().hex()
    reading = ("cutwatch:50443", "/cutwatch.v1.GatewayService/Subscribe", follow, certificate)
    calls = {
        "a certificate": (writing("watched-a", certificate), "OK"),
        "one made as the expired one is": (writing("watched-a", signed_by(ours)), "OK"),
        "a token": (writing("watched-a", token, 50444), "OK"),
        "no TLS": (writing("watched-a", {}), "UNAVAILABLE"),
        "no certificate": (writing("watched-a", anonymous), "UNAVAILABLE"),
        "another CA": (writing("watched-a", signed_by(trustme.CA())), "UNAVAILABLE"),
        "expired": (writing("watched-a", signed_by(ours, not_after=yesterday)), "UNAVAILABLE"),
        "no token": (writing("watched-a", anonymous, 50444), "UNAUTHENTICATED"),
        "a forged token": (writing("watched-a", forged, 50444), "UNAUTHENTICATED"),
        "another's machine": (writing("watched-b", certificate), "PERMISSION_DENIED"),
        "another's machine, by token": (writing("watched-b", token, 50444), "PERMISSION_DENIED"),
        "reading another's machine": (reading, "PERMISSION_DENIED"),
    }
    # Where NetworkPolicies are enforced, only a gateway's pod gets as far as a model's port.
    from_gateway = {
        "the gateway": (calling_a_model(secret(release, GATEWAY)), "OK"),
        "a client": (calling_a_model(certificate), "PERMISSION_DENIED"),
        "another service": (calling_a_model(secret(release, "segmentation")), "PERMISSION_DENIED"),
        "no certificate": (calling_a_model(anonymous), "UNAVAILABLE"),
        "no TLS": (calling_a_model({}), "UNAVAILABLE"),
    }
    script = workstation.pod.run("cat", "knock.py").stdout
    for pod, cases in (("workstation", calls), ("deploy/cutwatch-gateway", from_gateway)):
        given = json.dumps({what: call for what, (call, _) in cases.items()}).encode()
        done = release.namespace.kubectl(
            "exec", "-i", pod, "--", "python", "-c", script, given=given
        )
        assert json.loads(done.stdout) == {what: status for what, (_, status) in cases.items()}

    text = release.logs() + release.helm_record()
    assert "may not write watched-b" in text and "PRIVATE KEY" not in text
    assert token["token"][:-4] not in text and own["token.key"].strip() not in text


def test_cnn_quality_scales_out_and_in_under_load(release, workstation):
    def scale(replicas):
        release.namespace.kubectl("scale", "deploy/cutwatch-cnn-quality", f"--replicas={replicas}")
        release.namespace.kubectl("rollout", "status", "deploy/cutwatch-cnn-quality")

    with under_load(workstation):
        scale(3)
        # More than the one job of `check` itself.
        wait_for(lambda: len(jobs := jobs_of(workstation.status())) == 3 and min(jobs) > 10, 10)
        scale(1)
        wait_for(lambda: len(release.pods("cnn-quality")) == 1)
        assert len(jobs_of(workstation.status())) == 1
    assert release.logs().count("Drained cnn-quality") == 2 and "Lost" not in release.logs()


def test_bundles_and_certificates_change_under_load(release, volume, workstation, tmp_path):
    shutil.copytree(BUNDLES["anomaly"], newer := tmp_path / "anomaly")
    manifest = json.loads((newer / "manifest.json").read_text())
    (newer / "manifest.json").write_text(json.dumps(manifest | {"recording_score": 0.61}))
    (broken := tmp_path / "model.onnx").write_text("half a file")
    pods, certificate = names(release.pods()), secret(release, GATEWAY)["tls.crt"]
    no_key = json.dumps({"data": {"tls.key": ""}})  # which makes it due for renewal
    with under_load(workstation) as machines:
        volume.put(broken, "bundles/anomaly/model.onnx")
        assert "does not match its checksum" in wait_for(
            lambda: workstation.status()["configError"]
        )
        volume.put(newer, "bundles/anomaly")
        release.namespace.kubectl("patch", "secret/cutwatch-gateway-tls", f"--patch={no_key}")
        release.namespace.kubectl("create", "job", "now", "--from=cronjob/cutwatch-renewal")
        release.namespace.kubectl("wait", "--for=condition=Complete", "job/now", "--timeout=120s")
        release.refresh_volumes()
        wait_for(lambda: not workstation.status()["configError"])
        wait_for(
            lambda: workstation.status() and "Using the new credentials" in release.logs(), 120
        )
    versions = [read_bundle(path).version for path in (Path(BUNDLES["anomaly"]), newer)]
    assert all(machine["versions"] == versions for machine in machines)
    assert names(release.pods()) == pods and secret(release, GATEWAY)["tls.crt"] != certificate


def test_an_upgrade_and_a_rollback_across_a_migration_lose_nothing(
    release, volume, database, workstation, tmp_path
):
    def all_replaced(before):
        wait_for(lambda: not names(release.pods()) & before, 200)

    def schema():
        with psycopg.connect(database) as connection:
            return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]

    secrets = [secret(release, holder) for holder in ("ca", GATEWAY)]
    # The next release's gateway is this one with another migration, ahead of it on its path.
    next_store = shutil.copytree(MIGRATIONS.parent, tmp_path / "store")
    add_migration(next_store / "migrations", works_with="0001")
    volume.put(next_store, "bundles/next/cutwatch/store")
    marks, since_ns = workstation.floor("mark"), time.time_ns()
    assert marks[0] and len(marks[1]) == 2 and dict(marks[2])["T1"] >= 0.3
    with under_load(workstation, UPGRADED_MACHINES) as machines:
        first = names(release.pods())
        release.values["defaults"] = {"podAnnotations": {"revision": "next"}}
        release.values["services"][GATEWAY] = {
            "replicas": 2,
            "env": {"PYTHONPATH": "/bundles/next:/app"},
        }
        release.deploy()
        all_replaced(first)
        status = wait_for(lambda: (s := workstation.status())["gateways"] == 2 and s)
        assert 0 < status["streams"] < UPGRADED_MACHINES and min(jobs_of(status)) > 10
        assert schema() == "0002" and workstation.floor("marks") == marks
        second = names(release.pods())
        release.helm("rollback", "--wait")
        all_replaced(second)
        assert workstation.status()["streams"] == UPGRADED_MACHINES
    del release.values["defaults"]
    release.values["services"][GATEWAY] = {}
    assert schema() == "0002" and workstation.floor("marks") == marks
    reported = [[f"watched-{n}", cut[0]] for n, each in enumerate(machines) for cut in each["cuts"]]
    assert workstation.floor("cuts", since_ns) == sorted(reported)
    assert [secret(release, holder) for holder in ("ca", GATEWAY)] == secrets


def test_the_page_signs_in_over_tls_and_shows_the_machines(release, workstation):
    url = f"https://cutwatch-page.{release.namespace.name}.svc"
    is_secure, machines = workstation.floor("page", url, PASSWORD)
    assert is_secure and {f"watched-{number}" for number in range(MACHINES)} <= set(machines)


def test_torchserve_gives_the_same_verdicts(release, workstation, tmp_path):
    def numbers(decision):
        heads = [head["probabilities"] for head in decision["quality"]["heads"]]
        named = (*heads, decision["anomaly"]["channelScores"])
        return [number for each in named for _, number in sorted(each.items())]

    signal, file = lathe_signal(8, fault=Fault.CHATTER, fault_s=(5.6, 6.8)), tmp_path / "lathe.csv"
    np.savetxt(file, signal, delimiter=",", header=",".join(CHANNELS), comments="")
    ours = workstation.replay(file, "--machine=sim-lathe-1", "--rate=1000")
    networks = ("cnn-quality", "roughlstm-anomaly")
    for name in networks:
        release.values["services"][name]["runtime"] = "torchserve"
    release.deploy()
    for name in networks:
        wait_for(lambda name=name: len(release.pods(name)) == 1)
    theirs = workstation.replay(file, "--machine=sim-lathe-1", "--rate=1000")
    assert [d["status"] for d in theirs] == [d["status"] for d in ours]
    assert {"STATUS_OK", "STATUS_ALARM"} <= {decision["status"] for decision in ours}
    np.testing.assert_allclose([*map(numbers, theirs)], [*map(numbers, ours)], atol=1e-4)
    ask = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:7073/models').read())"
    models = release.namespace.kubectl(
        "exec", "deploy/cutwatch-cnn-quality", "--", "python", "-c", ask
    )
    assert f"quality-{ours[0]['quality']['bundleVersion']}" in models.stdout


def test_an_adapter_from_the_chart_judges_a_file_and_tells_a_plc(release, workstation):
    name, adapter = "watched-adapted", "deployment/cutwatch-adapter-cell"
    blocks = {"blocks": [{"channels": list(CHANNELS)}]}
    connections = {
        "daq": {"protocol": "file", "path": "/data/daq.csv", "machines": {name: blocks}},
        "plc": {"protocol": "modbus-server", "listen": "0.0.0.0:5020"},
    }
    connections["plc"]["machines"] = {name: {"outputs": 0}}
    cell = {"config": {"connections": connections, "stale_after_s": 20}, "volume": {"emptyDir": {}}}
    release.values["adapters"] = {"cell": cell | {"clientsFrom": [{"podSelector": {}}]}}
    release.deploy(wait=False)
    release.refresh_volumes()
    release.namespace.kubectl("rollout", "status", adapter, "--timeout=180s")
    device = "cutwatch device /config/adapter.yaml > /proc/1/fd/2 2>&1 &"
    release.namespace.kubectl("exec", adapter, "--", "sh", "-c", device)
    read = (
        "from pymodbus.client import ModbusTcpClient as Plc;"
        "print(Plc('cutwatch-adapter-cell', port=5020).read_holding_registers(2).registers)"
    )
    try:
        # Display-only, which the PLC is told only while there are current decisions.
        wait_for(
            lambda: "[317]" in workstation.pod.run("python", "-c", read, check=False).stdout, 90
        )
    finally:
        print(release.namespace.kubectl("logs", adapter).stdout)
