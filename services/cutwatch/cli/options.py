"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from cutwatch.common.addresses import HOST

DEFAULT_PORT = 50051
DEFAULT_GATEWAY = f"{HOST}:{DEFAULT_PORT}"
TORCHSERVE_PORT = 7070
PAGE_PORT = 50080
STORE_VARIABLE = "CUTWATCH_STORE"
DEFAULT_STATE = Path("cutwatch-state")

Json = Annotated[bool, Option("--json", help="Print results as JSON lines on standard output.")]
Config = Annotated[
    Path | None,
    Option(envvar="CUTWATCH_CONFIG", help="The gateway's configuration. Default: the demo's."),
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
RuntimeName = Literal["compiled", "onnx", "torchserve"]
Runtime = Annotated[RuntimeName, Option(help="What runs the quality and anomaly networks.")]
Threads = Annotated[int, Option(min=1, help="Threads for each network in ONNX Runtime.")]
TorchServePort = Annotated[
    int, Option(min=1, max=65535, help="TorchServe's gRPC port on loopback.")
]
Listen = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Serve callers with a certificate. Needs --tls.")
]
TokenPort = Annotated[
    int | None,
    Option(min=0, max=65535, help="For the gateway: serve clients with a token, beside --listen."),
]
OpsHost = Annotated[str, Option(metavar="HOST", help="Where metrics and --health-port listen.")]
Tls = Annotated[
    Path | None,
    Option(metavar="DIR", help="A folder of credentials, from `authority` or `issue`."),
]
Gateway = Annotated[str, Option(metavar="ADDR", help="A running gateway.")]
State = Annotated[
    Path,
    Option(
        metavar="DIR", envvar="CUTWATCH_STATE", help="The gateway's folder, with its SQLite store."
    ),
]
StoreUrl = Annotated[
    str | None,
    Option(metavar="URL", envvar=STORE_VARIABLE, help="A postgresql:// URL, in place of SQLite."),
]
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


@dataclass(frozen=True)
class Storage:
    state: Path
    url: str | None = None


@dataclass(frozen=True)
class Serving:
    """The options that `up` hands on to `serve`."""

    metrics_port: int = 0
    listen: str | None = None
    token_port: int | None = None
    tls: Path | None = None
    ops_host: str = HOST
    runtime: RuntimeName = "compiled"
    threads: int = 1
    torchserve_port: int = TORCHSERVE_PORT

    def arguments(self) -> list[str]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
