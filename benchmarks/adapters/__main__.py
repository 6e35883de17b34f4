"""Each waveform source against the SDK, with the adapter on one core; and from fault to bit."""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import psutil
import uvloop

from benchmarks.adapters import plant
from benchmarks.adapters.plant import WARM_UP_S, Shape
from benchmarks.adapters.sources import sources
from benchmarks.race.trials import print_row
from cutwatch.client import Alarm, AsyncClient, Decision
from tests.support.adapters import LATHE, write_config
from tests.support.deployment import replace_file
from tests.support.peers import Mosquitto
from tests.support.processes import Running, Up, cutwatch

SHAPES = {
    "usual": Shape("reference", 20, 1000, 100, 15),
    "small": Shape("reference", 4, 1000, 10, 6),
    "large": Shape("fast", 1, 25_000, 100, 6),
}
FAST = {"channels": [{"name": name, "rate_hz": 25_000} for name in LATHE]}
START_S = 7
LOST = {"GAP", "NOT_FINITE", "LATE"}
*OTHER_CORES, ADAPTER_CORE = sorted(os.sched_getaffinity(0))


@dataclass
class Outcome:
    start_s: float
    latencies_ms: list = field(default_factory=list)
    alarms_due_s: dict = field(default_factory=dict)
    bits_s: list = field(default_factory=list)
    costs: list = field(default_factory=list)


class Bench:
    def __init__(self, gateway, folder, broker):
        self._gateway, self._folder, self._broker = gateway, folder, broker
        self._rounds = itertools.count()

    async def trial(self, title, shape, faults_s=None):
        number = next(self._rounds)
        names = [f"{shape.profile}-{number}-{place}" for place in range(shape.machines)]
        connections = sources(names, shape.samples, self._folder, self._broker).get(title)
        config = connections and write_config(
            self._folder, self._gateway, connections, stale_after_s=2
        )
        outcome, spawn = Outcome(time.monotonic() + START_S), multiprocessing.get_context("spawn")
        faults = dict(zip(names, faults_s or itertools.repeat(0), strict=False))
        given = (
            config or title,
            self._gateway,
            shape,
            faults,
            outcome.start_s,
            bits := spawn.Queue(),
        )
        (machines := spawn.Process(target=plant.play, args=given)).start()
        async with AsyncClient(self._gateway) as client:
            followers = [
                asyncio.create_task(follow(client, shape, *each, outcome))
                for each in enumerate(names)
            ]
            await asyncio.sleep(2)
            running = config and Running(self._folder / "adapter.log", "adapter", config)
            with running or contextlib.nullcontext():
                await watch(running and psutil.Process(running.process.pid), shape, outcome)
            for follower in followers:
                follower.cancel()
        machines.terminate()
        machines.join()
        outcome.bits_s = sorted(bits.get() for _ in range(bits.qsize()))
        return outcome

    async def compare(self, shape, chosen):
        print_row(shape, "Whole", "p50", "p99", "Added at p50", "To the SDK", "Core", "Memory")
        titles = ["SendChunk", *sources([], 1, self._folder, self._broker)]
        for title in ["SDK", *(title for title in titles if chosen in title)]:
            outcome = await self.trial(title, shape)
            p50, p99 = np.percentile(outcome.latencies_ms or [np.nan], [50, 99])
            if title == "SDK":
                sdk_ms = p50
            whole = f"{len(outcome.latencies_ms)} of {shape.machines * shape.seconds * 10}"
            times = [f"{ms:.1f} ms" for ms in (p50, p99, p50 - sdk_ms)]
            print_row(title, whole, *times, f"{p50 / sdk_ms:.1f}x", *outcome.costs)

    async def fault_to_bit(self):
        """The faults are 250 ms apart, within the first cut, so bits come in the alarms' order."""
        shape = replace(SHAPES["usual"], profile="sim-lathe", seconds=8)
        faults_s = [2.5 + k / 4 + random.Random(k).random() / 10 for k in range(shape.machines)]
        outcome = await self.trial("Modbus, float32", shape, faults_s)
        order = sorted(outcome.alarms_due_s, key=outcome.alarms_due_s.get)
        assert len(order) == len(outcome.bits_s) == shape.machines
        since = {
            "the fault's first sample": [
                shape.due_s(outcome.start_s, k, faults_s[k]) for k in order
            ],
            "the block that completes the evidence": [outcome.alarms_due_s[k] for k in order],
        }
        for title, times_s in since.items():
            spans_ms = 1000 * (np.array(outcome.bits_s) - times_s)
            print_row(
                f"To the bit from {title}",
                *(f"{f.__name__} {f(spans_ms):.0f} ms" for f in (np.median, max)),
            )


async def follow(client, shape, place, name, outcome):
    """From when a hop's last sample was due at the device, until a subscriber has its decision."""
    await client.arm(name, "benchmark")
    async for output in client.subscribe(name):
        if not isinstance(output, Alarm | Decision):
            continue
        due_s = shape.due_s(outcome.start_s, place, (output.hop + 1) / 10)
        is_measured = 0 <= output.hop - 10 * WARM_UP_S < 10 * shape.seconds
        if isinstance(output, Alarm):
            outcome.alarms_due_s.setdefault(place, due_s)
        elif is_measured and LOST.isdisjoint(reason.code for reason in output.reasons):
            outcome.latencies_ms.append(1000 * (time.monotonic() - due_s))


async def watch(adapter, shape, outcome):
    await asyncio.sleep(outcome.start_s - 1 - time.monotonic())
    for thread in adapter.threads() if adapter else ():
        os.sched_setaffinity(thread.id, {ADAPTER_CORE})
    await asyncio.sleep(outcome.start_s + WARM_UP_S - time.monotonic())
    if adapter:
        adapter.cpu_percent()
    await asyncio.sleep(shape.seconds + 0.5)
    if adapter:
        outcome.costs = [
            f"{adapter.cpu_percent():.0f}%",
            f"{adapter.memory_info().rss / 1e6:.0f} MB",
        ]


async def main(bench, part="", source=""):
    for name, shape in SHAPES.items():
        if part in name:
            await bench.compare(shape, source)
    if part in "fault":
        await bench.fault_to_bit()


if __name__ == "__main__":
    os.sched_setaffinity(0, OTHER_CORES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for holder in ("adapter", "plc"):
            cutwatch("opcua-identity", folder / holder)
        site = {"demo": True, "profiles": {"fast": FAST}, "machines": {"fast-*": "fast"}}
        replace_file(config := folder / "cutwatch.yaml", site)
        with Up(folder / "up.log", config) as up, Mosquitto(folder) as broker:
            uvloop.run(main(Bench(up.gateway, folder, broker), *sys.argv[1:]))
