"""What mutual TLS and a second gateway cost, and how long it takes a stream to change gateway."""

import asyncio
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.race.trials import print_row, run
from cutwatch.client import AsyncClient
from cutwatch.demo import CONFIG
from cutwatch.loadtest.generator import Load, run_trial
from cutwatch.loadtest.results import summarise
from cutwatch.loadtest.usage import Usage
from cutwatch.loadtest.workloads import Reference
from cutwatch.runtime.catalog import GATEWAY
from tests.conftest import BUNDLES
from tests.support.deployment import Deployment, new_address
from tests.support.processes import Up

MACHINES, ROUNDS, SECONDS = 50, 3, 10
ONE_LONG_CUT = {"simulated": True, "bundles": BUNDLES, "segmentation": {"rule": "always"}}
CONTENT = {"demo": True, "profiles": {"long": ONE_LONG_CUT}, "machines": {"long-*": "long"}}


@contextmanager
def plain(folder):
    with Up(folder / "log", CONFIG) as up:
        yield up.gateway, None, up.usage()


@contextmanager
def deployed(folder, gateways):
    with Deployment(folder, CONTENT) as site:
        site.addresses[GATEWAY] += [new_address() for _ in range(gateways - 1)]
        site.start_all()
        for place in range(1, gateways):
            site.start(GATEWAY, place, "--drain=15").wait_for_log("is serving")
        yield site


@contextmanager
def with_tls(folder, gateways=1):
    with deployed(folder, gateways) as site:
        pids = {f"{name}-{n}": running.process.pid for (name, n), running in site.running.items()}
        yield site.addresses[GATEWAY][0], site.admin, Usage(pids)


async def cost(address, credentials, usage, machines):
    async with AsyncClient(address, credentials) as client:
        load = Load(machines, SECONDS, warm_up_s=2)
        trial = await run_trial(lambda n: client.stream(f"reference-{n}"), Reference(), load, usage)
    summary = summarise(trial)
    assert not summary.missing
    return 1000 * sum(trial.server_cpu_s.values()) / summary.decisions, summary.p50_ms


async def move(site, open_cut_s):
    """The second gateway leaves in mid-cut. Returns the slowest decision, and the unjudged ones."""
    ready = asyncio.Barrier(MACHINES + 1)

    async def machine(client, number):
        chunks = Reference().chunks(number, chunk_ms=100)
        async with client.stream(f"long-{number}") as stream:
            decisions = stream.decisions()
            for second in range(open_cut_s):
                for _ in range(10):
                    await stream.send(next(chunks))
                while (await anext(decisions)).hop < 10 * second + 9:
                    pass
            await ready.wait()
            dues = time.monotonic() + (number / MACHINES + np.arange(10 * SECONDS)) / 10

            async def send():
                for due in dues:
                    await asyncio.sleep(due - time.monotonic())
                    await stream.send(next(chunks))

            sending = asyncio.create_task(send())
            heard = [(await anext(decisions), time.monotonic() - due) for due in dues]
            await sending
            await ready.wait()
        return heard

    async with AsyncClient(site.addresses[GATEWAY][0], site.admin) as client:
        machines = asyncio.gather(*(machine(client, number) for number in range(MACHINES)))
        await ready.wait()
        await asyncio.sleep(1)
        site.running[GATEWAY, 1].process.terminate()
        await ready.wait()
        heard = [pair for pairs in await machines for pair in pairs]
    return max(late_s for _, late_s in heard), sum(not d.able_to_monitor for d, _ in heard)


async def compare_costs():
    setups = {"Loopback": plain, "Mutual TLS": with_tls, "Two gateways": lambda f: with_tls(f, 2)}
    figures = {name: [] for name in setups}
    for _ in range(ROUNDS):
        for name, setup in setups.items():
            with tempfile.TemporaryDirectory() as folder, setup(Path(folder)) as served:
                _, alone_ms = await cost(*served, machines=1)
                figures[name].append((*await cost(*served, MACHINES), alone_ms))
    medians = {name: np.median(rounds, axis=0) for name, rounds in figures.items()}
    print_row("Links", "CPU a decision", f"p50 of {MACHINES} machines", "p50 of one")
    for name, row in medians.items():
        ratios = row / medians["Loopback"]
        print_row(name, *(f"{ms:.2f} ms ({x:.2f}x)" for ms, x in zip(row, ratios, strict=True)))


async def compare_moves():
    print_row("Open cut", "Slowest decision", "Unjudged")
    for open_cut_s in (5, 160):
        with tempfile.TemporaryDirectory() as folder, deployed(Path(folder), 2) as site:
            slowest_s, unjudged = await move(site, open_cut_s)
        print_row(f"{open_cut_s} s", f"{1000 * slowest_s:.0f} ms", unjudged)


if __name__ == "__main__":
    run(compare_costs)
    run(compare_moves)
