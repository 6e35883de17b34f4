"""Starts each contestant on the servers' core, and gives its streams and its processes."""

import asyncio
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import numpy as np
import psutil

from benchmarks.peer import BUNDLES
from benchmarks.race import model
from benchmarks.race.streams import TorchServeStream, TritonStream
from cutwatch.client import AsyncClient
from cutwatch.demo import CONFIG
from cutwatch.loadtest.generator import Load, run_trial
from cutwatch.loadtest.usage import Usage
from cutwatch.loadtest.workloads import Reference
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.graph import Graph
from cutwatch.runtime.torchserve.archive import HANDLER, write_archive, write_store
from tests.support.processes import Up, free_port, stopped_afterwards
from tests.support.torchserve import running_torchserve

GENERATOR_CORE, *_, SERVER_CORE = sorted(os.sched_getaffinity(0))
JVM_WARM_UP_S = 20
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
TRITON = Path("build/triton").absolute()
GRAPHS = {f"{kind}.onnx": (BUNDLES / kind / "model.onnx").read_bytes() for kind in model.RUNS}
TOGETHER, APART = ("both",), ("quality", "anomaly")
MODEL = Path(model.__file__).read_bytes()


@dataclass(frozen=True)
class Tuning:
    models: tuple[str, ...]
    """`TOGETHER` or `APART`."""
    batch: int = 1
    wait_ms: int = 0
    workers: int = 1


@contextmanager
def on_server_core():
    """What is started meanwhile stays on that core. Afterwards we keep to the generator's."""
    os.sched_setaffinity(0, {SERVER_CORE})
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        _leave_server_core()


def _leave_server_core():
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {GENERATOR_CORE})


@asynccontextmanager
async def cutwatch(env=None, config=CONFIG):
    with on_server_core() as folder, Up(folder / "log", config, env) as up:
        _leave_server_core()
        async with AsyncClient(up.gateway) as client:
            yield lambda number: client.stream(f"reference-{number}"), up.usage()


@asynccontextmanager
async def torchserve(tuning):
    settings = {
        "defaultVersion": True,
        "minWorkers": tuning.workers,
        "maxWorkers": tuning.workers,
        "batchSize": tuning.batch,
        "maxBatchDelay": tuning.wait_ms,
    }
    models = {name: {"1.0": settings | {"marName": f"{name}.mar"}} for name in tuning.models}
    properties = {
        "models": json.dumps(models),
        "job_queue_size": 1000,
        "number_of_netty_threads": 1,
        "netty_client_threads": 1,
        "prefer_direct_buffer": "true",
    }
    with on_server_core() as folder:
        write_store(folder / "store", [])
        for name in tuning.models:
            write_archive(folder / "store", name, GRAPHS | {HANDLER: MODEL})
        with running_torchserve(folder / "store", port := free_port(), properties) as process:
            async with _reached(TorchServeStream, port, tuning, process) as (open_stream, usage):
                warming = Load(40, JVM_WARM_UP_S, warm_up_s=1)
                await run_trial(open_stream, Reference(), warming)
                yield open_stream, usage


@asynccontextmanager
async def triton(tuning):
    """The wheel's own server and Python backend, without the proxy that PyTriton puts behind."""
    (packages,) = TRITON.glob("lib/python3.*/site-packages")
    wheel, version = packages / "pytriton/tritonserver", packages.parent.name.removeprefix("python")
    port = free_port()
    with on_server_core() as folder:
        shutil.copytree(wheel / "backends", folder / "backends")
        stub = wheel / "python_backend_stubs" / version / "triton_python_backend_stub"
        shutil.copy(stub, folder / "backends/python")
        for name in tuning.models:
            (files := folder / "models" / name / "1").mkdir(parents=True)
            for file, content in (GRAPHS | {"model.py": MODEL}).items():
                (files / file).write_bytes(content)
            files.with_name("config.pbtxt").write_text(_triton_config(name, tuning))
        command = [
            wheel / "bin/tritonserver",
            *(f"--model-repository={folder}/models", f"--backend-directory={folder}/backends"),
            *("--grpc-address=127.0.0.1", f"--grpc-port={port}", "--exit-timeout-secs=1"),
            *("--allow-http=false", "--allow-metrics=false", "--log-info=false"),
            "--grpc-infer-allocation-pool-size=100000",  # with the default, overload crashes it
            f"--backend-config=python,shm-region-prefix-name={folder.name}",
        ]
        libraries = f"{packages}/nvidia_pytriton.libs:{sysconfig.get_config_var('LIBDIR')}"
        env = {"PATH": f"{TRITON}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": libraries}
        try:
            with stopped_afterwards(command, env=env, **QUIET) as process:
                async with _reached(TritonStream, port, tuning, process) as reached:
                    yield reached
        finally:
            for region in Path("/dev/shm").glob(f"{folder.name}*"):
                region.unlink()


def _triton_config(name, tuning):
    return f"""
        backend: "python"
        max_batch_size: {tuning.batch}
        input {{ name: "samples" data_type: TYPE_FP32 dims: {list(model.SHAPES[name])} }}
        output {{ name: "scores" data_type: TYPE_FP32 dims: [-1] }}
        instance_group {{ kind: KIND_CPU count: {tuning.workers} }}
        dynamic_batching {{ max_queue_delay_microseconds: {1000 * tuning.wait_ms} }}
    """


@asynccontextmanager
async def _reached(stream_type, port, tuning, process):
    _leave_server_core()
    options = [("grpc.max_reconnect_backoff_ms", 500)]
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", options) as channel:
        await asyncio.wait_for(channel.channel_ready(), 120)

        def open_stream(_):
            return stream_type.opened(channel, tuning.models)

        await _check_answers(open_stream)
        # TorchServe's launcher only waits, as `cutwatch up` does, and neither is counted.
        launched = psutil.Process(process.pid).children() if stream_type is TorchServeStream else []
        yield open_stream, Usage({"peer": (launched or [process])[0].pid})


async def _check_answers(open_stream):
    """A peer must do the same work as Cutwatch's networks."""
    window = next(Reference().chunks(3, 500))
    async with open_stream(0) as stream:
        for rows in np.split(window, 5):
            await stream.send(rows)
        await stream.receive()
    scores = {name: np.frombuffer(data, np.float32) for name, data in stream.last_answers.items()}
    scores = scores["both"] if "both" in scores else np.r_[scores["quality"], scores["anomaly"]]
    expected = []
    for kind, signal in (("quality", window), ("anomaly", window[-125:, 6:])):
        bundle = read_bundle(BUNDLES / kind)
        windowing = bundle.manifest.windowing
        windows = windowing.cut(signal, 0, range(windowing.count(len(signal))))
        expected += Graph(bundle).run(windows).ravel().tolist()
    np.testing.assert_allclose(scores, expected, atol=1e-4)
