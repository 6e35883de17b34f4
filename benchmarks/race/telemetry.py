"""What telemetry costs. Deployments share the core at the same time, so its speed drops out.

The load is light. Nothing is batched then, so telemetry has its largest share.
"""

import asyncio
from contextlib import AsyncExitStack

from benchmarks.race.servers import cutwatch
from benchmarks.race.trials import print_row, run, trial
from tests.support.collector import Collector

MACHINES, SECONDS = 5, 60


async def main():
    async def staggered(place, server):
        await asyncio.sleep(0.025 * place)
        return (await trial(server, MACHINES, SECONDS)).servers.cpu_ms_per_decision

    async with AsyncExitStack() as stack:
        collector = stack.enter_context(Collector())
        settings = {
            "Off": {"OTEL_SDK_DISABLED": "true"},
            "Off again, for the noise": {"OTEL_SDK_DISABLED": "true"},
            "Default": {},
            "Default, with a collector": {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.grpc_endpoint},
        }
        servers = [await stack.enter_async_context(cutwatch(env=e)) for e in settings.values()]
        costs_ms = await asyncio.gather(*(staggered(*placed) for placed in enumerate(servers)))
    print_row("Telemetry", "CPU ms a decision", "Over off")
    for name, cost_ms in zip(settings, costs_ms, strict=True):
        print_row(name, f"{cost_ms:.2f}", f"{cost_ms / costs_ms[0] - 1:+.1%}")


if __name__ == "__main__":
    run(main)
