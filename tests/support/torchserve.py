"""A real TorchServe, in a folder that `cutwatch export` wrote."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.processes import free_port, stopped_afterwards


@contextlib.contextmanager
def running_torchserve(store, port, properties=None):
    """On free ports, and with a folder of its own for its process id."""
    moved = {"grpc_inference_port": port, "grpc_management_port": free_port()}
    for api in ("inference", "management", "metrics"):
        moved[f"{api}_address"] = f"http://127.0.0.1:{free_port()}"
    with (store / "config.properties").open("a") as file:  # of two equal keys, the later counts
        file.writelines(f"{key}={value}\n" for key, value in (moved | (properties or {})).items())
    command = [Path(sys.executable).with_name("torchserve"), "--start", "--foreground", "--ncs"]
    command += ["--ts-config", "config.properties"]
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"TMPDIR": folder, "TEMP": folder}
        with stopped_afterwards(command, cwd=store, env=env, stdout=subprocess.DEVNULL) as process:
            yield process
