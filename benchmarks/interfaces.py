"""A recording through each interface, against the bare networks on the same windows."""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.peer import BUNDLES, bare_seconds
from cutwatch.client import AsyncClient, Client
from cutwatch.demo import CONFIG
from cutwatch.recordings.formats import parquet
from cutwatch.runtime.bundles import read_bundle
from cutwatch.simulator.lathe import Lathe
from cutwatch.simulator.signals import CHANNELS, RATE_HZ
from tests.support.processes import Up, cutwatch
from tests.support.signals import stream_all

LENGTHS_S = (10, 600)
BOTH, LSTM = ("quality", "anomaly"), ("anomaly",)


def interfaces(gateway, file, signal):
    """Name, the networks that it runs, and the call."""

    def blocking(chunk):
        with Client(gateway) as client:
            stream_all(client, "sim-lathe-1", signal, chunk)

    async def asynchronous():
        async with (
            AsyncClient(gateway) as client,
            client.stream("sim-lathe-1", replay=True) as stream,
        ):
            await stream.send(signal)

    anomaly = BUNDLES / "anomaly"
    to_gateway = ["--gateway", gateway, "--machine", "sim-lathe-1"]
    return [
        ("async SDK, one array", BOTH, lambda: asyncio.run(asynchronous())),
        ("sync SDK, 1 s chunks", BOTH, lambda: blocking(1000)),
        ("sync SDK, 10 ms chunks", BOTH, lambda: blocking(10)),
        (
            "`replay --gateway --json`",
            BOTH,
            lambda: cutwatch("replay", file, *to_gateway, "--json"),
        ),
        ("`replay --model`, LSTM only", LSTM, lambda: cutwatch("replay", file, "--model", anomaly)),
        ("`predict`, LSTM only", LSTM, lambda: cutwatch("predict", anomaly, file)),
    ]


def print_start_up():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import grpc, numpy, onnxruntime"], check=True)
    bare_s = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        for words in ("the first time", "later"):
            started = time.perf_counter()
            with Up(Path(folder, "log"), CONFIG, {"NUMBA_CACHE_DIR": folder}):
                seconds = time.perf_counter() - started
            print(f"`up` is ready {words} in {seconds:.1f} s ({seconds / bare_s:.0f}x the imports)")


def main():
    print_start_up()
    bundles, cells = {kind: read_bundle(BUNDLES / kind) for kind in BOTH}, {}
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "log"), CONFIG) as up:
        for length_s in LENGTHS_S:
            signal, file = (
                Lathe(seed=77).read(length_s * RATE_HZ).samples,
                Path(folder, "a.parquet"),
            )
            parquet.write(file, dict(zip(CHANNELS, signal.T, strict=True)), RATE_HZ, simulated=True)
            bare_s = {kind: bare_seconds(bundle, signal) for kind, bundle in bundles.items()}
            for name, kinds, call in interfaces(up.gateway, file, signal):
                started = time.perf_counter()
                call()
                seconds = time.perf_counter() - started
                ratio = seconds / sum(bare_s[kind] for kind in kinds)
                cells.setdefault(name, []).append(f"{seconds:.2f} s ({ratio:.1f}x)")
    print("| Interface |", " | ".join(f"{length_s} s of signal" for length_s in LENGTHS_S), "|")
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
