import json
import os
import shutil
from pathlib import Path

import pytest

from cutwatch.runtime.catalog import GATEWAY, SERVICES
from tests.conftest import BUNDLES
from tests.support.kubernetes import RESTRICTED, Namespace, Release

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def namespace():
    with Namespace() as made:
        yield made


@pytest.fixture(scope="module")
def volume(namespace):
    """A pod that writes what the claim `bundles` holds. It needs no storage class."""
    host_path = {"path": f"/var/lib/{namespace.name}", "type": "DirectoryOrCreate"}
    writer = {"workingDir": "/b", "volumeMounts": [{"name": "b", "mountPath": "/b"}]}
    writer["securityContext"] = {"runAsUser": 0}
    with Namespace("privileged") as apart:
        pod = apart.start_pod("files", writer, volumes=[{"name": "b", "hostPath": host_path}])
        node = apart.get("pod/files")["spec"]["nodeName"]
        on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        kind, size = {"accessModes": ["ReadOnlyMany"], "storageClassName": ""}, {"storage": "1Gi"}
        affinity = {"required": {"nodeSelectorTerms": [on_node]}}
        spec = kind | {"capacity": size, "hostPath": host_path, "nodeAffinity": affinity}
        namespace.apply("PersistentVolume", namespace.name, spec=spec)
        claim = kind | {"volumeName": namespace.name, "resources": {"requests": size}}
        namespace.apply("PersistentVolumeClaim", "bundles", spec=claim)
        yield pod
        pod.run("find", "/b", "-mindepth", "1", "-delete")
        namespace.kubectl("delete", "persistentvolume", namespace.name, "--wait=false")


@pytest.fixture(scope="module")
def release(namespace, volume, tmp_path_factory):
    for kind, path in BUNDLES.items():
        volume.put(path, kind)
    release = Release(namespace, tmp_path_factory.mktemp("release"))
    # A long deadline, since on a small node the pods that start take the others' CPU.
    lathe = {"simulated": True, "bundles": {kind: kind for kind in BUNDLES}, "deadline_ms": 20_000}
    release.values |= {
        "bundles": {"volume": {"persistentVolumeClaim": {"claimName": "bundles"}}},
        "profiles": {"watched": lathe | {"segmentation": {"rule": "always", "cut_s": 5}}},
        "machines": {"watched-*": "watched"},
        "clients": {"admin": {"write": ["*"], "status": True}, "cell-a": {"write": ["watched-a"]}},
        "services": {name: {} for name in (GATEWAY, *SERVICES)},
    }
    release.deploy("install")
    return release


class Workstation:
    """A pod to call the gateway from, since its Service may be reachable only there."""

    def __init__(self, release):
        # With no request, pods that are starting would starve the load that it sends.
        container = {"securityContext": RESTRICTED, "resources": {"requests": {"cpu": "250m"}}}
        self.pod = release.namespace.start_pod("workstation", container)
        self.pod.put(release.issue("admin"), "admin")
        for script in ("load.py", "knock.py"):
            self.pod.put(HERE / script, script)

    def cutwatch(self, *arguments, check=True):
        remote = ["--gateway=cutwatch:50443", "--tls=admin", "--json"]
        done = self.pod.run("cutwatch", *arguments, *remote, check=check)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def status(self):
        return self.cutwatch("check", check=False)[0]

    def replay(self, file, *options):
        self.pod.put(file, file.name)
        return self.cutwatch("replay", file.name, *options)


@pytest.fixture(scope="module")
def workstation(release):
    return Workstation(release)


@pytest.fixture(scope="session")
def other_helm():
    """Of the other major version, where `OTHER_HELM` names one."""
    return shutil.which(os.environ.get("OTHER_HELM", "helm"))
