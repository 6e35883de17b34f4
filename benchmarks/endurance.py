"""Memory of all seven services over 20 minutes of 100 machines, on all of this host's cores."""

import asyncio
import tempfile
from pathlib import Path

from benchmarks.race.trials import print_row, run, trial
from cutwatch.client import AsyncClient
from cutwatch.demo import CONFIG
from cutwatch.loadtest.outcome import facts
from tests.support.processes import Up

MACHINES, MINUTES = 100, 20


async def main():
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "log"), CONFIG) as up:
        async with AsyncClient(up.gateway) as client:
            usage = up.usage()
            server = (lambda number: client.stream(f"reference-{number}")), usage
            load = asyncio.create_task(trial(server, MACHINES, 60 * MINUTES))
            print_row("Minute", "MB", *usage.memory_bytes())
            for minute in range(1, MINUTES + 1):
                await asyncio.sleep(60)
                sizes = (await asyncio.to_thread(usage.memory_bytes)).values()
                print_row(minute, *(f"{size / 1e6:.1f}" for size in (sum(sizes), *sizes)))
            for name, words in facts(await load).items():
                print(f"{name}: {words}")


if __name__ == "__main__":
    run(main)
