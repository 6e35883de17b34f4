"""What the live benchmarks share."""

import asyncio

from cutwatch.loadtest.generator import Load, precise_loop, run_trial
from cutwatch.loadtest.results import summarise
from cutwatch.loadtest.workloads import Reference

GOAL_MS = 50


async def trial(server, machines, seconds, warm_up_s=5, chunk_ms=100, workload=None):
    open_stream, usage = server
    load = Load(machines, seconds, warm_up_s, chunk_ms)
    return summarise(await run_trial(open_stream, workload or Reference(), load, usage))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run(main):
    with asyncio.Runner(loop_factory=precise_loop) as runner:
        runner.run(main())
