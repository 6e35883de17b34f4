"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
Models = Annotated[
    list[Path] | None,
    Option("--model", metavar="BUNDLE", help="Use this bundle and its channels. Repeatable."),
]
DataSet = Annotated[
    Path, Argument(help="A folder of recordings, with labels.csv, labels.xlsx or good/ and bad/.")
]
Labels = Annotated[
    Path | None, Option(metavar="SHEET", help="The labels, in CSV or xlsx, if they are elsewhere.")
]
