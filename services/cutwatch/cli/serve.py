"""`cutwatch serve`: one service in this process."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import uvloop

from cutwatch.cli.options import DEFAULT_PORT
from cutwatch.demo import CONFIG
from cutwatch.runtime.batches import serve_batches
from cutwatch.runtime.catalog import GATEWAY, SERVICES, Service
from cutwatch.runtime.plant import read_plant
from cutwatch.runtime.server import HOST
from cutwatch.runtime.settings import ConfigError

DEFAULT_PORTS = {name: DEFAULT_PORT + place for place, name in enumerate([GATEWAY, *SERVICES])}


def run(
    name: str,
    config: Path | None,
    port: int | None,
    replicas: Sequence[str],
    metrics_port: int,
    threads: int,
    supervised: bool,
) -> None:
    if name not in DEFAULT_PORTS:
        raise ConfigError(f"There is no service {name}; choose among {', '.join(DEFAULT_PORTS)}.")
    logging.basicConfig(format=f"%(asctime)s {name} %(levelname)s %(message)s")
    logging.getLogger("cutwatch").setLevel(logging.WARNING if supervised else logging.INFO)
    if supervised:
        threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    plant = read_plant(config or CONFIG)
    port = DEFAULT_PORTS[name] if port is None else port
    if name == GATEWAY:
        from cutwatch.gateway.server import serve_gateway

        serving = serve_gateway(plant, _addresses(replicas), port, metrics_port)
    else:
        serving = serve_batches(SERVICES[name], SERVICES[name].load_handler(plant, threads), port)
    gc.freeze()  # else each full collection walks every imported module, and stalls a window
    uvloop.run(serving)


def _addresses(replicas: Sequence[str]) -> dict[Service, list[str]]:
    given: dict[str, list[str]] = {name: [] for name in SERVICES}
    for replica in dict.fromkeys(replicas):
        name, _, address = replica.partition("=")
        host, _, port = address.rpartition(":")
        if name not in given or not port.isdecimal():
            raise ConfigError(f"--replica {replica} must be like cnn-quality={HOST}:50054.")
        if host not in (HOST, "localhost"):
            raise ConfigError(f"--replica {replica} must be on {HOST}, since links have no TLS.")
        given[name].append(address)
    return {SERVICES[name]: given[name] or [f"{HOST}:{DEFAULT_PORTS[name]}"] for name in given}


def _stop_with_supervisor() -> None:
    """The supervisor holds our standard input, which closes however it ends, SIGKILL included."""
    with contextlib.suppress(OSError):
        os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
