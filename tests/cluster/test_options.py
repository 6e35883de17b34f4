"""A second release that takes the other choice wherever there is one."""

import json

import pytest

from cutwatch.simulator.signals import CHANNELS
from tests.support.kubernetes import Release, image
from tests.support.processes import cutwatch, wait_for
from tests.support.volumes import claimed, volumes_for

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def files(namespace):
    with volumes_for(namespace, ["cutwatch-state", "backups"]) as pod:
        yield pod


def test_own_secrets_a_bundle_image_dns_and_the_load_test_job(
    namespace, files, other_helm, tmp_path
):
    pki, host = tmp_path / "pki", f"cutwatch.{namespace.name}.svc.cluster.local"
    cutwatch("authority", pki, f"--host={host}", "--client=chart-test", "--client=chart-loadtest")
    holders = [folder.name for folder in pki.iterdir() if folder.name != "ca"]
    for holder in holders:
        namespace.kubectl("create", "secret", "generic", holder, f"--from-file={pki / holder}")
    release = Release(namespace, tmp_path, other_helm)
    lathe = {"simulated": True, "bundles": {"anomaly": "anomaly"}, "deadline_ms": 10_000}
    lathe["channels"] = [{"name": name, "rate_hz": 1000} for name in CHANNELS]
    unused = ("cnn-quality", "feature-extraction", "tool-wear-classifier")
    release.values |= {
        "tls": {"source": "existing", "secrets": {holder: holder for holder in holders}},
        "discovery": "dns",
        "demo": False,
        "drainSeconds": 2,
        "store": {
            "claim": {"storageClassName": ""},
            "backup": {"volume": claimed(namespace, "backups")},
        },
        "bundles": {"image": image("gateway"), "imagePath": "/app/cutwatch/demo/bundles"},
        "profiles": {"lathe": lathe},
        "machines": {"reference-*": "lathe"},
        "services": {name: {"enabled": False} for name in unused},
        "loadtest": {"enabled": True, "machines": 3, "seconds": 2, "goalMs": 10_000},
    }
    release.values["services"]["roughlstm-anomaly"] = {"replicas": 2, "runtime": "onnx"}
    release.values["loadtest"]["extraArgs"] = ["--json", "--warm-up=0"]
    release.deploy("install")
    (replicas,) = (
        line
        for line in release.helm("test", "--logs").stdout.splitlines()
        if line.startswith("roughlstm")
    )
    assert replicas.count(":50443") == 2 and len(release.pods()) == 5

    job = "--selector=app.kubernetes.io/component=loadtest"
    namespace.kubectl("wait", "--for=condition=Complete", "job", job, "--timeout=120s")
    lines = namespace.kubectl("logs", job, "--container=loadtest", "--tail=-1").stdout.splitlines()
    (result,) = (json.loads(line) for line in lines if line.startswith("{"))
    assert (result["decisions"], result["missing"], result["unjudged"]) == (60, 0, 0)


def test_sqlite_outlasts_its_pod_and_a_damaged_store_is_restored_from_the_backup(namespace, files):
    def run_job(name):
        namespace.kubectl("create", "job", name, f"--from=cronjob/cutwatch-{name}")
        namespace.kubectl("wait", "--for=condition=Complete", f"job/{name}", "--timeout=120s")
        return namespace.kubectl("logs", f"job/{name}").stdout

    def gateway_log():
        selector = "--selector=app.kubernetes.io/component=gateway"
        return namespace.kubectl("logs", selector, "--ignore-errors", check=False).stdout

    gateway = "deployment/cutwatch-gateway"
    namespace.kubectl("rollout", "restart", gateway)
    namespace.kubectl("rollout", "status", gateway, "--timeout=120s")
    assert "cuts 3," in run_job("backup")
    namespace.kubectl("scale", gateway, "--replicas=0")
    wait_for(lambda: not gateway_log())
    files.run("sh", "-c", "cd cutwatch-state; rm -f cutwatch.db-*; yes | head -999 > cutwatch.db")
    namespace.kubectl("scale", gateway, "--replicas=1")
    wait_for(lambda: "/state/cutwatch.db cannot be used" in gateway_log())
    assert "cuts 3," in run_job("restore")
    namespace.kubectl("rollout", "restart", gateway)
    namespace.kubectl("rollout", "status", gateway, "--timeout=120s")
    again = namespace.kubectl("exec", gateway, "--", "cutwatch", "backup", "/tmp")
    assert "cuts 3," in again.stderr
