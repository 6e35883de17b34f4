"""A release in a namespace of its own, on whatever cluster the kubeconfig names."""

import io
import json
import os
import subprocess
import tarfile
import uuid
from importlib.metadata import version
from pathlib import Path

import yaml

from tests.support.processes import cutwatch

CHART = Path(__file__).parents[2] / "helm/cutwatch"
REGISTRY = os.environ.get("REGISTRY", "localhost")
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def image(target):
    return f"{REGISTRY}/cutwatch-{target}:{version('cutwatch')}"


def run(*command, given=b"", check=True):
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def render(values, *options, helm="helm", check=True):
    command = [helm, "template", "cutwatch", CHART, "--kube-version=1.29.0", "--values=-", *options]
    done = run(*command, given=json.dumps(values).encode(), check=check)
    return [item for item in yaml.safe_load_all(done.stdout) if item] if check else done


class Namespace:
    def __init__(self, level="restricted"):
        self.name = f"cutwatch-test-{uuid.uuid4().hex[:8]}"
        labels = {"pod-security.kubernetes.io/enforce": level}
        self.apply("Namespace", self.name, labels=labels)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "pods,deployments", "--all", "--grace-period=1", "--wait=false")
        self.kubectl("delete", "namespace", self.name, "--wait=false")

    def kubectl(self, *arguments, **options):
        return run("kubectl", f"--namespace={self.name}", *arguments, **options)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json").stdout)

    def apply(self, kind, name, labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}}
        content = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}
        self.kubectl("apply", "--filename=-", given=json.dumps(content).encode())

    def start_pod(self, name, container, **spec):
        """An idle one with the tools, for `exec`."""
        idle = {"name": name, "image": image("tools"), "command": ["sleep", "infinity"]}
        spec |= {"containers": [idle | container], "terminationGracePeriodSeconds": 0}
        self.kubectl("wait", "--for=create", "serviceaccount/default")
        self.apply("Pod", name, spec=spec)
        self.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=200s")
        return Pod(self, name)


class Pod:
    def __init__(self, namespace, name):
        self.namespace, self.name = namespace, name

    def run(self, *command, **options):
        return self.namespace.kubectl("exec", "--stdin", self.name, "--", *command, **options)

    def put(self, source, target):
        """The copy is open to every user, since pods do not run as the file's owner."""
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w", dereference=True) as tar:
            # A deep copy takes the archive's other members along, and so doubles with each file.
            tar.add(source, target, filter=lambda member: member.replace(mode=0o755, deep=False))
        self.run("tar", "--extract", "--no-same-owner", given=archive.getvalue())


class Release:
    def __init__(self, namespace, folder, helm="helm"):
        self.namespace, self.folder, self._helm = namespace, folder, helm
        self.values = {"image": {"registry": REGISTRY}, "drainSeconds": 15}

    def helm(self, verb, *arguments, **options):
        place = f"--namespace={self.namespace.name}"
        return run(self._helm, verb, "cutwatch", *arguments, place, "--timeout=240s", **options)

    def deploy(self, verb="upgrade", wait=True):
        values = json.dumps(self.values).encode()
        return self.helm(verb, CHART, "--values=-", *["--wait"] * wait, given=values)

    def helm_record(self):
        return run(
            self._helm, "get", "all", "cutwatch", f"--namespace={self.namespace.name}"
        ).stdout

    def issue(self, client, *options):
        out = self.folder / uuid.uuid4().hex
        cutwatch("issue", client, f"--authority={self.vault}", "--out", out, *options)
        return out

    @property
    def vault(self):
        return f"kubernetes:{self.namespace.name}/cutwatch"

    def pods(self, component=None):
        labels = f"app.kubernetes.io/component={component}" if component else "pod-template-hash"
        return self.namespace.get("pods", f"--selector={labels}")["items"]

    def refresh_volumes(self):
        """The kubelet would do so by itself within 90 s."""
        stamp = f"refreshed={uuid.uuid4().hex}"
        self.namespace.kubectl(
            "annotate", "pods", "--selector=pod-template-hash", "--overwrite", stamp
        )

    def logs(self):
        options = ["--selector=pod-template-hash", "--all-containers", "--tail=-1", "--prefix"]
        return self.namespace.kubectl("logs", *options, "--ignore-errors").stdout
