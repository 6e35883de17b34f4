"""Volumes for a cluster that may have no storage class."""

import contextlib

from tests.support.kubernetes import Namespace


@contextlib.contextmanager
def volumes_for(namespace, claims):
    """A pod with a folder for each claim in the namespace, by the claim's name."""
    root = f"/var/lib/{namespace.name}"
    writer = {"workingDir": "/b", "volumeMounts": [{"name": "b", "mountPath": "/b"}]}
    writer["securityContext"] = {"runAsUser": 0}
    with Namespace("privileged") as apart:
        mounted = {"name": "b", "hostPath": {"path": root, "type": "DirectoryOrCreate"}}
        pod = apart.start_pod("files", writer, volumes=[mounted])
        pod.run("mkdir", "--mode=777", *claims)
        node = apart.get("pod/files")["spec"]["nodeName"]
        on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        for claim in claims:
            spec = {
                "accessModes": ["ReadWriteOnce"],
                "capacity": {"storage": "10Gi"},
                "hostPath": {"path": f"{root}/{claim}"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
                "claimRef": {"namespace": namespace.name, "name": claim},
            }
            namespace.apply("PersistentVolume", f"{namespace.name}-{claim}", spec=spec)
        yield pod
        pod.run("find", "/b", "-mindepth", "1", "-delete", check=False)
        names = [f"{namespace.name}-{claim}" for claim in claims]
        namespace.kubectl("delete", "persistentvolume", *names, "--wait=false")


def claimed(namespace, name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    namespace.apply("PersistentVolumeClaim", name, spec=spec | {"storageClassName": ""})
    return {"persistentVolumeClaim": {"claimName": name}}
