"""`cutwatch up`: all services on this host."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cutwatch.cli.options import Serving, Storage
from cutwatch.cli.printing import stderr
from cutwatch.cli.stopping import run_until_stopped
from cutwatch.cli.supervisor import running_services
from cutwatch.client.credentials import CredentialFolder
from cutwatch.common.addresses import listen_address
from cutwatch.common.settings import ConfigError
from cutwatch.demo import CONFIG
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.plant import read_plant
from cutwatch.runtime.trained import NAME, full_profile, temporary_config


@dataclass(frozen=True)
class Served:
    """A configuration, or bundles to make one from, or else the demo's."""

    config: Path | None
    models: Sequence[Path]

    @contextmanager
    def file(self) -> Iterator[Path]:
        if self.config and self.models:
            raise ConfigError("Give either --config FILE, or one or more --model BUNDLE.")
        if self.models:
            with temporary_config(full_profile([read_bundle(m) for m in self.models])) as path:
                yield path
        else:
            yield self.config or CONFIG


def run(served: Served, port: int, page_port: int, serving: Serving, storage: Storage) -> None:
    from cutwatch.page.gateway import Gateway
    from cutwatch.page.server import Door, serving_page

    door = Door(page_port)
    if listen := listen_address(serving.listen, serving.tls):
        door = Door(page_port, listen[0], CredentialFolder(serving.tls or Path()))

    async def serve(path: Path) -> None:
        async with (
            running_services(path, port, serving, storage=storage) as running,
            serving_page(path, Gateway(running.gateway, None), door) as page,
        ):
            addresses = running.addresses | {"metrics": running.metrics, "page": page.url}
            addresses |= {"gateway-with-tls": serving.listen} if serving.listen else {}
            for name, address in addresses.items():
                stderr.print(f"  {name:<22}{address}")
            stderr.print(f"Serving {_words(served, path)}.")
            stderr.print(f"History is kept in {'PostgreSQL' if storage.url else storage.state}.")
            stderr.print(page.words)
            stderr.print(f"Cutwatch is ready at {running.gateway}. Ctrl-C stops it.")
            await asyncio.Event().wait()

    with served.file() as path:
        run_until_stopped(serve(path))


def _words(served: Served, path: Path) -> str:
    if served.models:
        channels = read_plant(path).profiles[NAME].settings.channels
        return f"machines of any name that send {', '.join(channel.name for channel in channels)}"
    if served.config:
        return f"the machines of {served.config}"
    return "the demo's simulated machines: sim-lathe-* and reference-*"
