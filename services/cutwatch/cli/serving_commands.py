"""The commands that run the services, and their options."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cutwatch.cli.options import (
    DEFAULT_GATEWAY,
    DEFAULT_PORT,
    DEFAULT_STATE,
    PAGE_PORT,
    TORCHSERVE_PORT,
    Config,
    Json,
    Listen,
    MetricsPort,
    Models,
    OpsHost,
    Port,
    Runtime,
    Serving,
    State,
    Storage,
    StoreUrl,
    Threads,
    Tls,
    TokenPort,
    TorchServePort,
)
from cutwatch.common.addresses import HOST

app = Typer()


@app.command()
def demo(
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long.")] = None,
    faults: Annotated[bool, Option(help="Inject each kind of fault in turn.")] = True,
    port: Port = 0,
    page_port: Annotated[int, Option(min=0, max=65535, help="The page's port; 0 for any.")] = 0,
    json: Json = False,
) -> None:
    """Run all services and a cell of simulated lathes, with a live view and the page."""
    from cutwatch.cli import demo

    demo.run(seconds, faults, port, page_port, json)


@app.command()
def up(
    config: Config = None,
    model: Models = None,
    port: Port = DEFAULT_PORT,
    page_port: Annotated[
        int | None,
        Option(min=0, max=65535, help=f"Default: {PAGE_PORT}, or any beside another --port."),
    ] = None,
    state: State = DEFAULT_STATE,
    store: StoreUrl = None,
    metrics_port: MetricsPort = 0,
    listen: Listen = None,
    token_port: TokenPort = None,
    tls: Tls = None,
    ops_host: OpsHost = HOST,
    runtime: Runtime = "compiled",
    threads: Threads = 1,
    torchserve_port: TorchServePort = TORCHSERVE_PORT,
) -> None:
    """Run all services and the page on this host, until Ctrl-C."""
    from cutwatch.cli import up

    serving = Serving(
        metrics_port, listen, token_port, tls, ops_host, runtime, threads, torchserve_port
    )
    if page_port is None:
        page_port = PAGE_PORT if port == DEFAULT_PORT else 0
    up.run(up.Served(config, model or []), port, page_port, serving, Storage(state, store))


@app.command()
def serve(
    service: Annotated[str, Argument(help="gateway, one of the six behind it, or page.")],
    config: Config = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="On loopback. Default: by service, or none with --listen."),
    ] = None,
    replica: Annotated[
        list[str] | None,
        Option(
            metavar="SERVICE=WHERE",
            help="For the gateway: HOST:PORT or kubernetes:NAME. Repeatable.",
        ),
    ] = None,
    state: State = DEFAULT_STATE,
    store: StoreUrl = None,
    gateway: Annotated[str, Option(metavar="ADDR", help="For the page.")] = DEFAULT_GATEWAY,
    metrics_port: MetricsPort = 0,
    listen: Listen = None,
    token_port: TokenPort = None,
    tls: Tls = None,
    ops_host: OpsHost = HOST,
    health_port: Annotated[
        int | None, Option(min=0, max=65535, help="Answer gRPC health checks here, without TLS.")
    ] = None,
    drain: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The longest that a stop hands over work.")
    ] = 2,
    runtime: Runtime = "compiled",
    threads: Threads = 1,
    torchserve_port: TorchServePort = TORCHSERVE_PORT,
    torchserve_store: Annotated[
        Path | None, Option(metavar="DIR", help="TorchServe's model store, to add bundles to.")
    ] = None,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run one service."""
    # Before NumPy loads. Its pools would follow the host's cores, and spin when idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if service == "page":
        from cutwatch.cli import page

        return page.run(config, gateway, port, listen, tls)
    from cutwatch.cli import serve

    serving = Serving(
        metrics_port, listen, token_port, tls, ops_host, runtime, threads, torchserve_port
    )
    alone = serve.Alone(port, replica or [], health_port, drain, torchserve_store, supervised)
    return serve.run(service, config, serving, alone, Storage(state, store))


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
