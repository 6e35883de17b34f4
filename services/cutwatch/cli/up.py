"""`cutwatch up`: all services on this host."""

import asyncio
from pathlib import Path

from cutwatch.cli.printing import stderr
from cutwatch.cli.supervisor import run_until_stopped, running_services
from cutwatch.demo import CONFIG


def run(config: Path | None, port: int, metrics_port: int, threads: int) -> None:
    async def serve() -> None:
        async with running_services(config or CONFIG, port, metrics_port, threads) as addresses:
            for name, address in (*addresses.services.items(), ("metrics", addresses.metrics)):
                stderr.print(f"  {name:<22}{address}")
            if config is None:
                stderr.print("Serving the demo's simulated machines: sim-lathe-* and reference-*.")
            stderr.print(f"Cutwatch is ready at {addresses.gateway}. Ctrl-C stops it.")
            await asyncio.Event().wait()

    run_until_stopped(serve())
