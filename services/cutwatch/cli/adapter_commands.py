"""The commands for PLC and SCADA adapters."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from cutwatch.cli.options import Json, Rate

app = Typer()

AdapterConfig = Annotated[Path, Argument(help="An adapter's configuration.")]


@app.command()
def adapter(
    config: AdapterConfig,
    check: Annotated[
        bool, Option("--check", help="Show live values and what is wrong, and write nothing.")
    ] = False,
    seconds: Annotated[float, Option(min=0.5, max=600, help="How long --check listens.")] = 5,
    test_alarm: Annotated[
        list[str] | None,
        Option(metavar="MACHINE", help="Start with a forced alarm, to check the wiring."),
    ] = None,
    keep_trying: Annotated[
        bool, Option("--keep-trying", help="Even if the gateway refuses every machine.")
    ] = False,
    json: Json = False,
) -> None:
    """Join PLCs and SCADA systems to the gateway."""
    from cutwatch.cli import adapter

    if check:
        adapter.check(config, seconds, json)
    else:
        adapter.run(config, test_alarm or [], keep_trying)


@app.command()
def device(
    config: AdapterConfig,
    fault: Annotated[
        str | None, Option(help="A lathe's fault, such as chatter, now and then.")
    ] = None,
    recording: Annotated[Path | None, Option(help="Play this once, in place of a lathe.")] = None,
    rate_hz: Rate = None,
    wait: Annotated[float, Option(min=0, metavar="SECONDS", help="Before the signal starts.")] = 0,
) -> None:
    """Simulate the devices that an adapter's configuration expects, on loopback."""
    from cutwatch.cli import adapter

    adapter.simulate(config, fault, recording, rate_hz, wait)


@app.command()
def opcua_identity(
    out: Annotated[Path, Argument(help="A new folder. Its name becomes the certificate's.")],
    host: Annotated[
        list[str] | None, Option(help="A name or address of the adapter. Default: this host's.")
    ] = None,
    days: Annotated[int, Option(min=1, max=36_500, help="How long it is valid.")] = 3650,
) -> None:
    """Make an adapter's certificate and key for OPC UA."""
    import socket
    from urllib.parse import quote

    from cutwatch.adapters.opcua.security import CERTIFICATE, new_identity
    from cutwatch.authority.vaults import Folders
    from cutwatch.runtime.bundles import check_free

    check_free(out := out.resolve())
    hosts = host or [socket.gethostname(), "localhost", "127.0.0.1"]
    Folders(out.parent).write(out.name, new_identity(quote(out.name)[:64], hosts, days))
    echo(f"Have the other side trust {out / CERTIFICATE}.", err=True)
