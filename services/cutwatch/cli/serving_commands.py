"""The commands that run the services or talk to them, and their options."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cutwatch.cli.options import (
    DEFAULT_PORT,
    Config,
    Json,
    MetricsPort,
    Models,
    Port,
    Rate,
    Threads,
)

app = Typer()


@app.command()
def demo(
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
    faults: Annotated[bool, Option(help="Inject each kind of fault in turn.")] = True,
    port: Port = 0,
    json: Json = False,
) -> None:
    """Run all services and a cell of simulated lathes, with a live view."""
    from cutwatch.cli import demo

    demo.run(seconds, faults, port, json)


@app.command()
def up(
    config: Config = None,
    model: Models = None,
    port: Port = DEFAULT_PORT,
    metrics_port: MetricsPort = 0,
    threads: Threads = 1,
) -> None:
    """Run all services on this host, until Ctrl-C."""
    from cutwatch.cli import up

    up.run(config, model or [], port, metrics_port, threads)


@app.command()
def serve(
    service: Annotated[str, Argument(help="gateway, or one of the six services behind it.")],
    config: Config = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Default: 50051 to 50057, by service.")
    ] = None,
    replica: Annotated[
        list[str] | None,
        Option(
            metavar="SERVICE=HOST:PORT", help="For the gateway: where a replica is. Repeatable."
        ),
    ] = None,
    metrics_port: MetricsPort = 0,
    threads: Threads = 1,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run one service."""
    # Before NumPy loads. Its pools would follow the host's cores, and spin when idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cutwatch.cli import serve

    serve.run(service, config, port, replica or [], metrics_port, threads, supervised)


@app.command()
def replay(
    file: Path,
    gateway: Annotated[str | None, Option(metavar="ADDR", help="A running gateway.")] = None,
    model: Models = None,
    machine: Annotated[
        str | None, Option(help="With --gateway: whose profile to use, if several fit.")
    ] = None,
    rate_hz: Rate = None,
    chunk: Annotated[
        int | None, Option(min=1, metavar="SAMPLES", help="Samples to send at a time.")
    ] = None,
    speed: Annotated[
        float | None, Option(min=0.001, metavar="X", help="1 is real time. Default: full speed.")
    ] = None,
    json: Json = False,
) -> None:
    """Stream a recording through the services."""
    from cutwatch.cli import replay

    replay.run(file, gateway, model or [], machine, rate_hz, replay.Pace(chunk, speed), json)


@app.command()
def record(
    machine: str,
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    gateway: Annotated[str, Option(metavar="ADDR")] = f"127.0.0.1:{DEFAULT_PORT}",
    cuts: Annotated[int | None, Option(min=1, help="Stop after this many cuts.")] = None,
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Save a live machine's cuts as a data set, with a sheet to fill in, until Ctrl-C."""
    from cutwatch.cli import record

    record.run(machine, out, gateway, cuts, seconds)
