"""The reference workload on Cutwatch, TorchServe and Triton, on one core.

A shared host's speed drifts, so the contestants stay up together and take turns, trial by trial.
"""

import asyncio
import platform
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.race.servers import APART, TOGETHER, Tuning, cutwatch, torchserve, triton
from benchmarks.race.trials import GOAL_MS, print_row, run, trial
from cutwatch.loadtest.generator import Load, run_trial
from cutwatch.loadtest.search import most_machines
from cutwatch.loadtest.workloads import Reference

SEARCHES, TRIAL_S = 3, 8
ALONE_ROUNDS, ALONE_S = 4, 10
IDLE_S = 10
# The best of `benchmarks.race.tune` under load. For one machine, neither waits for a batch.
BATCH_AND_WAIT_MS = {triton: (32, 10), torchserve: (8, 5)}
PEERS = {
    "Triton, one model": (triton, TOGETHER),
    "Triton, two models": (triton, APART),
    "TorchServe, one model": (torchserve, TOGETHER),
    "TorchServe, two models": (torchserve, APART),
}


def starters(loaded):
    peers = {
        name: partial(start, Tuning(models, *(BATCH_AND_WAIT_MS[start] if loaded else ())))
        for name, (start, models) in PEERS.items()
    }
    return {"Cutwatch": cutwatch, **peers}


@asynccontextmanager
async def all_up(loaded):
    async with AsyncExitStack() as stack:
        yield {n: await stack.enter_async_context(start()) for n, start in starters(loaded).items()}


async def capacity(name, server, turn):
    """What each search found, and the CPU a decision in the trial that held the median."""
    results = {}

    async def holds(machines):
        async with turn:  # only Cutwatch has cuts, whose ends the warm-up must spread
            result = await trial(server, machines, TRIAL_S, 5 if name == "Cutwatch" else 1)
        shortfall = result.shortfall(GOAL_MS)
        lag = "" if result.generator.kept_up else "; the generator fell behind"
        print(f"{name}, {machines} machines: {shortfall or 'held'}{lag}", file=sys.stderr)
        if not shortfall:
            results[machines] = result
        return not shortfall

    found = [await most_machines(holds, 60, 1000, growth=1.3)]
    while len(found) < SEARCHES:
        found.append(await most_machines(holds, max(1, *found), 1000, growth=1.08))
    found.sort()
    median = results[found[SEARCHES // 2]]
    return {
        "Machines held": f"{median.machines} ({found[0]} to {found[-1]})",
        "CPU ms a decision": f"{median.servers.cpu_ms_per_decision:.2f}",
        "Generator's cores": f"{median.generator.cores:.2f}",
    }


async def alone(server, turn):
    latencies_ms = []
    for _ in range(ALONE_ROUNDS):
        async with turn:
            latencies_ms += (
                await run_trial(server[0], Reference(), Load(1, ALONE_S, 0))
            ).latencies_ms
    return {
        "One machine, p50 / p99 ms": "{:.1f} / {:.1f}".format(
            *np.percentile(latencies_ms, [50, 99])
        )
    }


async def footprint(start):
    """With no other contestant up, which would take a share of the libraries' pages."""
    async with start() as server:
        memory_mb = (await trial(server, 100, TRIAL_S)).servers.memory_mb
        await asyncio.sleep(2)
        before_s = sum(server[1].cpu_s().values())
        await asyncio.sleep(IDLE_S)
        idle = (sum(server[1].cpu_s().values()) - before_s) / IDLE_S
    return {"MB at 100 machines": f"{memory_mb:.0f}", "Idle CPU": f"{idle:.1%}"}


async def main():
    turn = asyncio.Lock()
    async with all_up(loaded=True) as servers:
        rows = await asyncio.gather(*(capacity(*named, turn) for named in servers.items()))
    async with all_up(loaded=False) as servers:
        latencies = await asyncio.gather(*(alone(server, turn) for server in servers.values()))
    for row, latency, start in zip(rows, latencies, starters(loaded=True).values(), strict=True):
        row |= latency | await footprint(start)
    cpu = next(n for n in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in n)
    print(f"One core of {cpu.partition(': ')[2]}, Python {platform.python_version()}")
    print_row("", *servers)
    for figure in rows[0]:
        print_row(figure, *(row[figure] for row in rows))


if __name__ == "__main__":
    run(main)
