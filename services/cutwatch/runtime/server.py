"""A process's gRPC listeners, with health checks, reflection and a clean stop."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cutwatch.client.credentials import CredentialFolder
from cutwatch.common.addresses import HOST, identity_of, joined
from cutwatch.common.settings import ConfigError
from cutwatch.runtime.catalog import GATEWAY
from cutwatch.runtime.presence import ATTEND, Presence

log = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]

ALIVE = "alive"  # a health check that passes while the process starts or drains, too
STOP_GRACE_S = 0.2
SERVER_OPTIONS = [
    # By default a second server shares a busy port, and takes half of its calls.
    ("grpc.so_reuseport", 0),
    # Below the interval of every client's keepalive, or they are cut off.
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.keepalive_permit_without_calls", 1),
    # Frees the streams of clients that vanished.
    ("grpc.keepalive_time_ms", 20_000),
]


@dataclass(frozen=True)
class Doors:
    """Where a process listens."""

    port: int | None = None
    """On loopback, without TLS."""
    listen: tuple[str, int] | None = None
    """A host and port, for callers with a certificate."""
    token_port: int | None = None
    """On the same host, for callers with a token. gRPC cannot make a certificate optional."""
    tls: CredentialFolder | None = None
    links_have_tls: bool = False
    """Whether a gateway also uses `tls` towards the other services."""
    ops_host: str = HOST
    health_port: int | None = None


def metadata_of(context: Context) -> dict[str, str]:
    return {key: str(value) for key, value in context.invocation_metadata() or ()}


def is_trusted(context: Context) -> bool:
    """Whether the caller is a gateway, or came by the loopback port."""
    facts: Any = context.auth_context()
    if facts.get("transport_security_type") == [b"insecure"]:
        return True
    return identity_of(GATEWAY).encode() in facts.get("x509_subject_alternative_name", ())


class Listener:
    def __init__(
        self, name: str, full_names: Sequence[str], doors: Doors, max_message_bytes: int
    ) -> None:
        self._name, self._full_names, self._doors = name, full_names, doors
        self.presence = Presence()
        size = ("grpc.max_receive_message_length", max_message_bytes)
        self.server = grpc.aio.server(options=[*SERVER_OPTIONS, size])
        self._servers = [self.server]
        self._checks = health.aio.HealthServicer()
        self._addresses = self._open_doors()
        self.add_inner(ATTEND, self.presence.attend)
        # These two cannot tell who calls, and an inner service must answer only the gateway.
        if name == GATEWAY or not doors.listen:
            health_pb2_grpc.add_HealthServicer_to_server(self._checks, self.server)
            names = [*full_names, health.SERVICE_NAME, reflection.SERVICE_NAME]
            reflection.enable_server_reflection(names, self.server)
        if doors.health_port is not None:
            self._servers.append(own := grpc.aio.server(options=SERVER_OPTIONS))
            health_pb2_grpc.add_HealthServicer_to_server(self._checks, own)
            _bind(own, doors.ops_host, doors.health_port, None, "--health-port")

    def _open_doors(self) -> list[str]:
        doors, addresses = self._doors, []
        if doors.port is not None:
            addresses.append(_bind(self.server, HOST, doors.port, None, "--port"))
        if doors.listen and doors.tls:
            host, port = doors.listen
            mutual = _rotating(doors.tls, ask_for_certificate=True)
            addresses.append(_bind(self.server, host, port, mutual, "--listen"))
            if doors.token_port is not None:
                ours = _rotating(doors.tls, ask_for_certificate=False)
                addresses.append(_bind(self.server, host, doors.token_port, ours, "--token-port"))
        return addresses

    def add_inner(self, method: Any, serve: Callable[[Any, Context], Awaitable[None]]) -> None:
        """Serves a method that streams its responses, by its descriptor, to gateways alone."""

        async def guarded(request: Any, context: Context) -> None:
            if not is_trusted(context):
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "Only a gateway may call.")
            await serve(request, context)

        make: Any = (
            grpc.stream_stream_rpc_method_handler
            if method.client_streaming
            else grpc.unary_stream_rpc_method_handler
        )
        handler = make(
            guarded,
            GetMessageClass(method.input_type).FromString,
            GetMessageClass(method.output_type).SerializeToString,
        )
        service = method.containing_service.full_name
        self.server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service, {method.name: handler})]
        )

    async def serve(
        self,
        drain: Callable[[], Awaitable[None]],
        drain_s: float,
        start: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Serve until SIGTERM or SIGINT, then `drain`. It is ready once `start` has returned."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await self._checks.set(ALIVE, health_pb2.HealthCheckResponse.SERVING)
        await self._report(health_pb2.HealthCheckResponse.NOT_SERVING)
        try:
            for server in self._servers:
                await server.start()
            async with asyncio.TaskGroup() as tasks:
                starting = tasks.create_task(self._become_ready(start))
                await stop.wait()
                starting.cancel()
            await self._report(health_pb2.HealthCheckResponse.NOT_SERVING)
            log.info("%s is draining", self._name)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(drain(), drain_s + STOP_GRACE_S)
        finally:
            await asyncio.gather(*(server.stop(STOP_GRACE_S) for server in self._servers))

    async def _become_ready(self, start: Callable[[], Awaitable[None]] | None) -> None:
        if start:
            await start()
        self.presence.ready.set()
        await self._report(health_pb2.HealthCheckResponse.SERVING)
        log.info("%s is serving on %s", self._name, " and ".join(self._addresses))

    async def _report(self, status: int) -> None:
        for name in ("", *self._full_names):
            await self._checks.set(name, status)


def _bind(
    server: grpc.aio.Server, host: str, port: int, tls: grpc.ServerCredentials | None, option: str
) -> str:
    address = joined(host, port)
    try:
        bound = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError as error:
        raise ConfigError(f"Cannot listen on {address}; choose another with {option}.") from error
    return joined(host, bound)


def _rotating(tls: CredentialFolder, ask_for_certificate: bool) -> grpc.ServerCredentials:
    """gRPC asks before each new connection. Those that are open go on as they are."""
    in_use = tls.current()

    def configuration() -> Any:
        pair = (in_use.key, in_use.chain)
        return grpc.ssl_server_certificate_configuration([pair], in_use.authority)

    def if_changed() -> Any:
        nonlocal in_use
        before, in_use = in_use, tls.current()
        return None if in_use is before else configuration()

    return grpc.dynamic_ssl_server_credentials(configuration(), if_changed, ask_for_certificate)
