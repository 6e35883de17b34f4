"""The commands that run the services or talk to them, and their options."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cutwatch.cli.options import (
    DEFAULT_PORT,
    TORCHSERVE_PORT,
    Config,
    Json,
    Listen,
    MetricsPort,
    Models,
    Port,
    Rate,
    Runtime,
    Serving,
    Threads,
    Tls,
    TorchServePort,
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
    listen: Listen = None,
    tls: Tls = None,
    runtime: Runtime = "compiled",
    threads: Threads = 1,
    torchserve_port: TorchServePort = TORCHSERVE_PORT,
) -> None:
    """Run all services on this host, until Ctrl-C."""
    from cutwatch.cli import up

    serving = Serving(metrics_port, listen, tls, runtime, threads, torchserve_port)
    up.run(up.Served(config, model or []), port, serving)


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
    listen: Listen = None,
    tls: Tls = None,
    runtime: Runtime = "compiled",
    threads: Threads = 1,
    torchserve_port: TorchServePort = TORCHSERVE_PORT,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run one service."""
    # Before NumPy loads. Its pools would follow the host's cores, and spin when idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cutwatch.cli import serve

    serving = Serving(metrics_port, listen, tls, runtime, threads, torchserve_port)
    serve.run(service, config, port, replica or [], serving, supervised)


@app.command()
def export(
    bundles: Annotated[list[Path], Argument(help="Quality and anomaly bundles.")],
    out: Annotated[Path, Option(help="A new folder, in which to start TorchServe.")],
) -> None:
    """Write a TorchServe archive (.mar) for each bundle, and settings that keep it on loopback."""
    from cutwatch.runtime.bundles import read_bundle
    from cutwatch.runtime.torchserve.archive import write_store

    for archive in write_store(out, [read_bundle(bundle) for bundle in bundles]):
        print(archive)


@app.command()
def replay(
    file: Path,
    gateway: Annotated[str | None, Option(metavar="ADDR", help="A running gateway.")] = None,
    tls: Tls = None,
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

    pace = replay.Pace(chunk, speed)
    replay.run(file, gateway, tls, model or [], machine, rate_hz, pace, json)


@app.command()
def record(
    machine: str,
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    gateway: Annotated[str, Option(metavar="ADDR")] = f"127.0.0.1:{DEFAULT_PORT}",
    tls: Tls = None,
    cuts: Annotated[int | None, Option(min=1, help="Stop after this many cuts.")] = None,
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Save a live machine's cuts as a data set, with a sheet to fill in, until Ctrl-C."""
    from cutwatch.cli import record

    record.run(machine, out, gateway, tls, cuts, seconds)


@app.command()
def loadtest(
    machines: Annotated[int, Option(min=1, help="With --find-max, where to start.")] = 10,
    seconds: Annotated[float, Option(min=0.1, max=86_400, help="Measured in each trial.")] = 20,
    gateway: Annotated[
        str | None, Option(metavar="ADDR", help="A running gateway. Default: start the services.")
    ] = None,
    tls: Tls = None,
    config: Annotated[Path | None, Option(help="With no gateway: the file to serve.")] = None,
    model: Models = None,
    workload: Annotated[
        str, Option(help="`reference`, or a recording or a folder of them to send in a loop.")
    ] = "reference",
    machine: Annotated[
        str | None, Option(metavar="PATTERN", help="The machines' names, such as 'mill-*'.")
    ] = None,
    rate_hz: Rate = None,
    chunk_ms: Annotated[int, Option(min=1, max=10_000, help="Signal in each chunk.")] = 100,
    warm_up: Annotated[
        float, Option(min=0, max=3600, metavar="SECONDS", help="Machines join within this time.")
    ] = 5,
    goal_ms: Annotated[
        float | None,
        Option(min=0.001, help="Fail if p99 is above this, or a decision is missing or unjudged."),
    ] = None,
    find_max: Annotated[
        bool, Option("--find-max", help="Find the most machines that hold the goal (default 50).")
    ] = False,
    report: Annotated[Path | None, Option(help="Write a page with plots to this file.")] = None,
    json: Json = False,
) -> None:
    """Measure latency under open-loop load."""
    from cutwatch.cli import loadtest, up
    from cutwatch.loadtest.generator import Load

    loadtest.run(
        loadtest.Target(gateway, tls, up.Served(config, model or [])),
        loadtest.Source(workload, machine, rate_hz),
        Load(machines, seconds, warm_up, chunk_ms),
        loadtest.Aim(goal_ms, find_max),
        report,
        json,
    )
