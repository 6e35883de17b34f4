"""A recording through each interface, against the bare networks on the same windows."""

import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.peer import BUNDLES, BareNetworks
from cutwatch.client import AsyncClient, Client
from cutwatch.demo import CONFIG
from cutwatch.recordings.formats import parquet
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


def main():
    peer, cells = BareNetworks(), {}
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "log"), CONFIG) as up:
        for length_s in LENGTHS_S:
            signal, file = (
                Lathe(seed=77).read(length_s * RATE_HZ).samples,
                Path(folder, "a.parquet"),
            )
            parquet.write(file, dict(zip(CHANNELS, signal.T, strict=True)), RATE_HZ, simulated=True)
            bare_s = {kinds: peer.seconds(signal, kinds) for kinds in (BOTH, LSTM)}
            for name, kinds, call in interfaces(up.gateway, file, signal):
                started = time.perf_counter()
                call()
                seconds = time.perf_counter() - started
                cells.setdefault(name, []).append(
                    f"{seconds:.2f} s ({seconds / bare_s[kinds]:.1f}x)"
                )
    print("| Interface |", " | ".join(f"{length_s} s of signal" for length_s in LENGTHS_S), "|")
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
