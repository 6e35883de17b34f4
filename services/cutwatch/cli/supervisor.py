"""Runs the seven services as child processes, restarts those that die, and leaves none behind."""

import asyncio
import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cutwatch.cli.options import STORE_VARIABLE, Serving, Storage
from cutwatch.cli.printing import stderr
from cutwatch.client.errors import CutwatchError
from cutwatch.common.addresses import HOST, joined
from cutwatch.runtime.catalog import GATEWAY, SERVICES, services_used_by
from cutwatch.runtime.plant import read_plant

START_WAIT_S = 120
STOP_WAIT_S = 12  # a gateway may wait twice for its store
RESTART_PAUSE_S = 0.5
POLL_S = 0.05
DEFAULTS = Serving()


@dataclass(frozen=True)
class Running:
    addresses: dict[str, str]
    pids: dict[str, int]
    metrics: str

    @property
    def gateway(self) -> str:
        return self.addresses[GATEWAY]


class _Child:
    def __init__(self, name: str, arguments: list[str], store_url: str | None) -> None:
        self.name, self._arguments = name, arguments
        # Not an argument, which would show its password to every user of the host.
        self._environment = os.environ | {STORE_VARIABLE: store_url or ""}

    async def start(self) -> None:
        self.process = await asyncio.create_subprocess_exec(
            # -P keeps the user's folder off the import path.
            *(sys.executable, "-P", "-m", "cutwatch.cli", "serve", self.name, *self._arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=sys.stderr,
            env=self._environment,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop them in order
        )

    async def keep_running(self) -> None:
        while True:
            code = await self.process.wait()
            stderr.print(f"{self.name} stopped with status {code}; restarting it.")
            await asyncio.sleep(RESTART_PAUSE_S)
            await self.start()

    async def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.terminate()
            try:
                await asyncio.wait_for(self.process.wait(), STOP_WAIT_S)
            except TimeoutError:
                self.process.kill()
                await self.process.wait()


@contextlib.asynccontextmanager
async def running_services(
    config: Path,
    port: int = 0,
    serving: Serving = DEFAULTS,
    only_used: bool = False,
    storage: Storage | None = None,
) -> AsyncIterator[Running]:
    """Enters once every service is healthy. With no `storage`, nothing outlasts them."""
    profiles = read_plant(config).profiles.values()  # a mistake is reported before anything starts
    names = [s.name for s in services_used_by(profiles)] if only_used else list(SERVICES)
    held = contextlib.ExitStack()
    wanted = [port, serving.metrics_port, *[0] * len(names)]
    port, metrics_port, *inner_ports = (_claim_port(number, held) for number in wanted)
    ports = {GATEWAY: port, **dict(zip(names, inner_ports, strict=True))}
    addresses = {name: f"{HOST}:{number}" for name, number in ports.items()}
    own = dict.fromkeys(names, replace(serving, listen=None, token_port=None, tls=None).arguments())
    own[GATEWAY] = replace(serving, metrics_port=metrics_port).arguments()
    own[GATEWAY] += [f"--replica={name}={addresses[name]}" for name in names]
    scratch = tempfile.TemporaryDirectory(prefix="cutwatch-")
    storage = storage or Storage(Path(scratch.name))
    own[GATEWAY] += [f"--config={config}", f"--state={storage.state}"]
    children: list[_Child] = []
    keepers: list[asyncio.Task[None]] = []
    try:
        for name, number in ports.items():
            arguments = ["--supervised", "--drain=0", f"--port={number}", *own[name]]
            child = _Child(name, arguments, storage.url if name == GATEWAY else None)
            await child.start()
            children.append(child)
        await _wait_until_serving(children, addresses)
        keepers = [asyncio.create_task(child.keep_running()) for child in children]
        pids = {child.name: child.process.pid for child in children}
        yield Running(addresses, pids, f"http://{joined(serving.ops_host, metrics_port)}/metrics")
    finally:
        for keeper in keepers:
            keeper.cancel()
        # The gateway goes first, so that it does not mourn the others.
        for group in (children[:1], children[1:]):
            await asyncio.gather(*(child.stop() for child in group))
        scratch.cleanup()
        held.close()


def _claim_port(port: int, held: contextlib.ExitStack) -> int:
    """Or any free one for 0. While it is bound, no outgoing connection gets it, but a child can."""
    claim = held.enter_context(socket.socket())
    claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        claim.bind((HOST, port))
    except OSError as error:
        held.close()
        raise CutwatchError(f"Port {port} is in use or not allowed; choose another.") from error
    return int(claim.getsockname()[1])


async def _wait_until_serving(children: list[_Child], addresses: dict[str, str]) -> None:
    starting = list(addresses.values())
    for _ in range(round(START_WAIT_S / POLL_S)):
        for child in children:
            if child.process.returncode is not None:
                raise CutwatchError(f"{child.name} could not start; its message is above.")
        while starting and await _is_serving(starting[-1]):
            starting.pop()
        if not starting:
            return
        await asyncio.sleep(POLL_S)
    raise CutwatchError(f"The services did not start within {START_WAIT_S} s.")


async def _is_serving(address: str) -> bool:
    # A pool of its own, so that no earlier refusal makes this channel back off.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    async with grpc.aio.insecure_channel(address, options) as channel:
        health: Any = health_pb2_grpc.HealthStub(channel)
        try:
            answer = await health.Check(health_pb2.HealthCheckRequest(), timeout=1)
        except grpc.aio.AioRpcError:
            return False
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)
