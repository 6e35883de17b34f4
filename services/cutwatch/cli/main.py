"""Every command and its options."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Live verdicts on part quality, tool wear and anomalies from CNC sensor signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DEFAULT_PORT = 50051

Json = Annotated[bool, Option("--json", help="Print results as JSON lines on standard output.")]
Config = Annotated[
    Path | None,
    Option(envvar="CUTWATCH_CONFIG", help="Profiles and machines, in YAML. Default: the demo's."),
]
Port = Annotated[int, Option(min=0, max=65535, help="The gRPC port on loopback; 0 for any.")]
MetricsPort = Annotated[
    int,
    Option(
        min=0,
        max=65535,
        envvar="OTEL_EXPORTER_PROMETHEUS_PORT",
        help="The gateway's Prometheus port; 0 for any.",
    ),
]
Rate = Annotated[
    float | None, Option("--rate", metavar="HZ", help="The sample rate, where files lack it.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds every random choice.")]
Threads = Annotated[int, Option(min=1, help="ONNX Runtime threads for each network service.")]


class ModelKind(StrEnum):
    ANOMALY = "anomaly"
    WEAR = "wear"
    QUALITY = "quality"


class DataKind(StrEnum):
    TURNING = "turning"
    FAULTS = "faults"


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
    port: Port = DEFAULT_PORT,
    metrics_port: MetricsPort = 0,
    threads: Threads = 1,
) -> None:
    """Run all services on this host, until Ctrl-C."""
    from cutwatch.cli import up

    up.run(config, port, metrics_port, threads)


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
def simulate(
    kind: Annotated[
        DataKind,
        Argument(help="turning: passes with quality and wear. faults: good and bad passes."),
    ],
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    passes: Annotated[int, Option(min=1, max=100_000, help="One recording each.")] = 160,
    seed: Seed = 0,
) -> None:
    """Write a data set from the simulated lathe."""
    from cutwatch.runtime.bundles import check_free
    from cutwatch.simulator.datasets import write_dataset

    check_free(out)
    write_dataset(out, passes, seed, with_faults=kind is DataKind.FAULTS)
    typer.echo(f"Wrote {passes} simulated passes to {out}.", err=True)


@app.command()
def train(
    kind: ModelKind,
    data: Annotated[Path, Argument(help="A folder of recordings with a labels.csv.")],
    out: Annotated[Path, Option(help="A new folder for the bundle.")],
    profile: Annotated[
        Path | None, Option(help="Channels and segmentation. Default: DATA/profile.yaml, if any.")
    ] = None,
    rate_hz: Rate = None,
    channel: Annotated[list[str] | None, Option(help="Read this channel. Repeatable.")] = None,
    feature: Annotated[
        list[str] | None,
        Option(metavar="CHANNEL.NAME", help="Wear: use this, and select none. Repeatable."),
    ] = None,
    group_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep whole values of this column out to score.")
    ] = None,
    windows: Annotated[
        int | None, Option(min=100, help="Networks: how many windows to train on in all.")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Train a model, score it on data kept out, and write its bundle."""
    if kind is ModelKind.WEAR:  # its matrices are small, and threads only get in the way
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cutwatch.cli import train
    from cutwatch.training.job import Job

    job = Job(data, out, profile, rate_hz, channel or (), group_by, seed, windows, feature or ())
    train.run(kind, job, json)


@app.command()
def predict(
    bundle: Path,
    data: Annotated[Path, Argument(help="A recording, or a folder of them.")],
    rate_hz: Rate = None,
    json: Json = False,
) -> None:
    """Give one verdict for each recording."""
    from cutwatch.cli import predict

    predict.run(bundle, data, rate_hz, json)


@app.command()
def replay(
    file: Path,
    gateway: Annotated[str | None, Option(metavar="ADDR", help="A running gateway.")] = None,
    model: Annotated[
        list[Path] | None,
        Option(metavar="BUNDLE", help="Start the services with this bundle. Repeatable."),
    ] = None,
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


def main() -> None:
    # gRPC's core logs in its own form what we report in ours.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="cutwatch")
    except Exception as error:
        from cutwatch.client.errors import CutwatchError

        if isinstance(error, CutwatchError):
            sys.exit(f"Error: {error}")
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.filename}: {error.strerror}.")
        raise
