"""A second release that takes the other choice wherever there is one."""

import json

import pytest

from cutwatch.simulator.signals import CHANNELS
from tests.support.kubernetes import Release, image
from tests.support.processes import cutwatch

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]


def test_own_secrets_a_bundle_image_dns_and_the_load_test_job(namespace, other_helm, tmp_path):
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
