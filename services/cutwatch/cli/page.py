"""`cutwatch serve page`: the page alone, for a gateway in another process."""

import asyncio
from pathlib import Path

from cutwatch.cli.options import PAGE_PORT
from cutwatch.cli.printing import stderr
from cutwatch.cli.stopping import run_until_stopped
from cutwatch.client.credentials import CredentialFolder
from cutwatch.common.addresses import HOST, is_loopback, listen_address
from cutwatch.common.settings import ConfigError
from cutwatch.demo import CONFIG
from cutwatch.page.gateway import Gateway
from cutwatch.page.server import Door, serving_page


def run(
    config: Path | None, gateway: str, port: int | None, listen: str | None, tls: Path | None
) -> None:
    door = Door(PAGE_PORT if port is None else port)
    if (address := listen_address(listen, tls)) and tls:
        door = Door(address[1], address[0], CredentialFolder(tls))
    elif not is_loopback(gateway.replace("localhost", HOST).rpartition(":")[0].strip("[]")):
        raise ConfigError(f"--gateway {gateway} needs --listen and --tls, or must be on {HOST}.")

    async def serve() -> None:
        async with serving_page(config or CONFIG, Gateway(gateway, door.tls), door) as page:
            stderr.print(page.words)
            await asyncio.Event().wait()

    run_until_stopped(serve())
