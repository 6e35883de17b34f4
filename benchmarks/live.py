"""Live machines in real time: latency and CPU, against the bare networks, with and without OTLP."""

import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.peer import HOP, BareNetworks
from cutwatch.client import AsyncClient
from cutwatch.demo import CONFIG
from cutwatch.simulator.lathe import Lathe
from tests.support.processes import Up, free_port

SECONDS = 20
HOP_S = 0.1


async def machine(client, number, signal, phase_s):
    """Each decision's latency from when its last sample was due, and whether it was judged."""
    async with client.stream(f"reference-{number}") as stream:
        start = time.monotonic() + 0.5 + phase_s

        async def send():
            for hop, rows in enumerate(np.split(signal, len(signal) // HOP)):
                await asyncio.sleep(start + hop * HOP_S - time.monotonic())
                await stream.send(rows)
            stream.finish()

        sender = asyncio.create_task(send())
        results = [
            (time.monotonic() - start - decision.hop * HOP_S, decision.able_to_monitor)
            async for decision in stream.decisions()
        ]
        await sender
        return results


async def cell(gateway, signals):
    phases_s = np.random.default_rng(0).uniform(0, HOP_S, len(signals))
    async with AsyncClient(gateway) as client:
        machines = [machine(client, n, signal, phases_s[n]) for n, signal in enumerate(signals)]
        return np.concatenate(await asyncio.gather(*machines)).T


def cpu_s(up):
    return sum(sum(child.cpu_times()[:2]) for child in up.children())


def main():
    signals = [Lathe(seed, seed % 16 + 1).read(SECONDS * 1000).samples for seed in range(500, 550)]
    peer = BareNetworks()
    bare_ms = 1000 * min(peer.seconds(x, hops_per_run=1) for x in signals[:5]) / (SECONDS / HOP_S)
    print(f"The bare networks take {bare_ms:.2f} ms a decision.")
    print("| Machines | Collector | p50 | p99 | CPU a decision | Unjudged |")
    dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    for count, env in ((1, None), (20, None), (20, dead), (50, None)):
        with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "log"), CONFIG, env) as up:
            before_s = cpu_s(up)
            latencies_s, judged = asyncio.run(cell(up.gateway, signals[:count]))
            cpu_ms = 1000 * (cpu_s(up) - before_s) / len(judged)
        p50, p99 = 1000 * np.quantile(latencies_s, [0.5, 0.99])
        unjudged = int((1 - judged).sum())
        print(
            f"| {count} | {'dead' if env else 'none'} | {p50:.1f} ms | {p99:.1f} ms "
            f"| {cpu_ms:.2f} ms ({cpu_ms / bare_ms:.1f}x) | {unjudged} of {len(judged)} |"
        )


if __name__ == "__main__":
    main()
