"""`cutwatch up`: all services on this host."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from cutwatch.cli.printing import stderr
from cutwatch.cli.supervisor import run_until_stopped, running_services
from cutwatch.demo import CONFIG
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.settings import ConfigError
from cutwatch.runtime.trained import full_profile, temporary_config


def run(
    config: Path | None, models: Sequence[Path], port: int, metrics_port: int, threads: int
) -> None:
    async def serve(path: Path, words: str) -> None:
        async with running_services(path, port, metrics_port, threads) as addresses:
            for name, address in (*addresses.services.items(), ("metrics", addresses.metrics)):
                stderr.print(f"  {name:<22}{address}")
            stderr.print(f"Serving {words}.")
            stderr.print(f"Cutwatch is ready at {addresses.gateway}. Ctrl-C stops it.")
            await asyncio.Event().wait()

    if config and models:
        raise ConfigError("Give either --config FILE, or one or more --model BUNDLE.")
    if config:
        run_until_stopped(serve(config, f"the machines of {config}"))
    elif models:
        profile = full_profile([read_bundle(model) for model in models])
        names = ", ".join(channel.name for channel in profile.channels)
        with temporary_config(profile) as path:
            run_until_stopped(serve(path, f"machines of any name that send {names}"))
    else:
        words = "the demo's simulated machines: sim-lathe-* and reference-*"
        run_until_stopped(serve(CONFIG, words))
