"""The commands that call a gateway, and their options."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cutwatch.cli.options import (
    DEFAULT_GATEWAY,
    Gateway,
    Json,
    Models,
    Rate,
    Tls,
)

app = Typer()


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
    gateway: Gateway = DEFAULT_GATEWAY,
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


@app.command()
def check(
    gateway: Gateway = DEFAULT_GATEWAY,
    tls: Tls = None,
    config: Annotated[Path | None, Option(help="Fail unless this very file is in service.")] = None,
    wait: Annotated[float, Option(min=0, metavar="SECONDS", help="Keep trying for this long.")] = 0,
    json: Json = False,
) -> None:
    """Show what a gateway serves, and try each of its profiles."""
    from cutwatch.cli import check

    check.run(gateway, tls, config, wait, json)
