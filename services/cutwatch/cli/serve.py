"""`cutwatch serve`: one service in this process."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import uvloop

from cutwatch.cli.options import DEFAULT_PORT, Serving, Storage
from cutwatch.client.credentials import CredentialFolder
from cutwatch.common.addresses import HOST, KUBERNETES, is_loopback, joined, listen_address, split
from cutwatch.common.settings import ConfigError
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.replica import Replica
from cutwatch.runtime.server import Doors

# Above what a batch holds, so that the collector does not walk objects that are about to go.
YOUNG_OBJECTS = 20_000
DEFAULT_PORTS = {name: DEFAULT_PORT + place for place, name in enumerate([GATEWAY, *SERVICES])}


@dataclass(frozen=True)
class Alone:
    """The options that `serve` has and `up` has not."""

    port: int | None
    replicas: Sequence[str]
    health_port: int | None
    drain_s: float
    torchserve_store: Path | None
    supervised: bool


def run(name: str, config: Path | None, serving: Serving, alone: Alone, storage: Storage) -> None:
    if name not in DEFAULT_PORTS:
        raise ConfigError(
            f"There is no service {name}; choose among {', '.join(DEFAULT_PORTS)}, page."
        )
    logging.basicConfig(format=f"%(asctime)s {name} %(levelname)s %(message)s")
    logging.getLogger("cutwatch").setLevel(logging.WARNING if alone.supervised else logging.INFO)
    if alone.supervised:
        threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    doors = _doors(name, serving, alone)
    if name == GATEWAY:
        from cutwatch.demo import CONFIG
        from cutwatch.gateway.server import serve_gateway

        targets = _targets(alone.replicas, doors.links_have_tls, not alone.supervised)
        work = serve_gateway(
            config or CONFIG,
            targets,
            doors,
            serving.metrics_port,
            alone.drain_s,
            storage.state,
            storage.url,
        )
    else:
        port, store = serving.torchserve_port, alone.torchserve_store
        servicer = SERVICES[name].servicer(Runtime(serving.runtime, serving.threads, port, store))
        servicer.warm_up()
        work = Replica(SERVICES[name], servicer).serve(doors, alone.drain_s)
    gc.freeze()  # else each full collection walks every imported module, and stalls a window
    gc.set_threshold(YOUNG_OBJECTS)
    uvloop.run(work)


def _doors(name: str, serving: Serving, alone: Alone) -> Doors:
    listen = listen_address(serving.listen, serving.tls)
    if serving.token_port is not None and not (serving.listen and name == GATEWAY):
        raise ConfigError("--token-port is only for a gateway with --listen.")
    return Doors(
        port=DEFAULT_PORTS[name] if alone.port is None and not listen else alone.port,
        listen=listen,
        token_port=serving.token_port,
        tls=CredentialFolder(serving.tls) if serving.tls else None,
        links_have_tls=bool(serving.tls) and not alone.supervised,
        ops_host=serving.ops_host,
        health_port=alone.health_port,
    )


def _targets(replicas: Sequence[str], has_tls: bool, use_defaults: bool) -> dict[str, list[str]]:
    """Without TLS, a service that is not named is looked for on loopback, at its default port."""
    targets: dict[str, list[str]] = {name: [] for name in DEFAULT_PORTS}
    for replica in replicas:
        name, _, target = replica.replace("=localhost:", f"={HOST}:").partition("=")
        try:
            host = "" if target.startswith(KUBERNETES) else split(target)[0]
            targets[name].append(target)
        except (KeyError, ValueError) as error:
            example = f"cnn-quality={HOST}:50054"
            raise ConfigError(f"--replica {replica} must be like {example}.") from error
        if not (has_tls or is_loopback(host)):
            raise ConfigError(
                f"--replica {replica} needs --listen and --tls, or must be on {HOST}."
            )
    for name in SERVICES if use_defaults and not has_tls else ():
        targets[name] = targets[name] or [joined(HOST, DEFAULT_PORTS[name])]
    return targets


def _stop_with_supervisor() -> None:
    """The supervisor holds our standard input, which closes however it ends, SIGKILL included."""
    with contextlib.suppress(OSError):
        os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
