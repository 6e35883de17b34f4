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

from cutwatch.cli.options import DEFAULT_PORT, Serving
from cutwatch.client.tls import read_certificates
from cutwatch.demo import CONFIG
from cutwatch.runtime.batches import serve_batches
from cutwatch.runtime.catalog import ANOMALY, GATEWAY, QUALITY, SERVICES, Service
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import read_plant
from cutwatch.runtime.server import HOST, Public
from cutwatch.runtime.settings import ConfigError

# Above what a batch holds, so that the collector does not walk objects that are about to go.
YOUNG_OBJECTS = 20_000
DEFAULT_PORTS = {name: DEFAULT_PORT + place for place, name in enumerate([GATEWAY, *SERVICES])}


def run(
    name: str,
    config: Path | None,
    port: int | None,
    replicas: Sequence[str],
    serving: Serving,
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

        public = _public(serving)
        work = serve_gateway(plant, _addresses(replicas), port, serving.metrics_port, public)
    elif serving.listen or serving.tls:
        raise ConfigError("--listen and --tls are only for the gateway.")
    else:
        service = SERVICES[name]
        runtime = Runtime(serving.runtime, serving.threads, serving.torchserve_port)
        slow = service.slow or (runtime.name == "torchserve" and service in (QUALITY, ANOMALY))
        work = serve_batches(service, service.load_handler(plant, runtime), port, slow)
    gc.freeze()  # else each full collection walks every imported module, and stalls a window
    gc.set_threshold(YOUNG_OBJECTS)
    uvloop.run(work)


def _public(serving: Serving) -> Public | None:
    if serving.listen and serving.tls:
        return Public(serving.listen, read_certificates(serving.tls))
    if serving.listen or serving.tls:
        raise ConfigError("Give --listen and --tls together: signals leave the host only in TLS.")
    return None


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
