import json
import os
import shutil
from pathlib import Path

import pytest
from argon2 import PasswordHasher

from cutwatch.runtime.catalog import GATEWAY, SERVICES
from tests.conftest import BUNDLES, PASSWORD
from tests.support.kubernetes import RESTRICTED, Namespace, Release
from tests.support.postgres import Postgres
from tests.support.volumes import claimed, volumes_for

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def namespace():
    with Namespace() as made:
        yield made


@pytest.fixture(scope="module")
def volume(namespace):
    with volumes_for(namespace, ["bundles"]) as pod:
        yield pod


@pytest.fixture(scope="module")
def database(namespace):
    """It runs here, at an address that pods can reach."""
    node = namespace.get("nodes")["items"][0]["status"]["addresses"][0]["address"]
    with Postgres(os.environ.get("STORE_HOST", node)) as server:
        namespace.apply("Secret", "database", stringData={"uri": (url := server.new_database())})
        yield url


@pytest.fixture(scope="module")
def release(namespace, volume, database, tmp_path_factory):
    for kind, path in BUNDLES.items():
        volume.put(path, f"bundles/{kind}")
    release = Release(namespace, tmp_path_factory.mktemp("release"))
    # A long deadline, since on a small node the pods that start take the others' CPU.
    lathe = {"simulated": True, "bundles": {kind: kind for kind in BUNDLES}, "deadline_ms": 60_000}
    release.values |= {
        "bundles": {"volume": claimed(namespace, "bundles")},
        "store": {"postgres": {"existingSecret": "database"}},
        "users": {"lead": {"role": "engineer", "password_hash": PasswordHasher().hash(PASSWORD)}},
        "profiles": {"watched": lathe | {"segmentation": {"rule": "always", "cut_s": 5}}},
        "machines": {"watched-*": "watched"},
        "clients": {
            "admin": {"write": ["*"], "arm": ["*"], "status": True},
            "cell-a": {"write": ["watched-a"]},
        },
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
        for script in ("load.py", "knock.py", "floor.py"):
            self.pod.put(HERE / script, script)

    def cutwatch(self, *arguments, check=True):
        remote = ["--gateway=cutwatch:50443", "--tls=admin", "--json"]
        done = self.pod.run("cutwatch", *arguments, *remote, check=check)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def floor(self, step, *arguments):
        return json.loads(self.pod.run("python", "floor.py", step, *arguments).stdout)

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
