"""A gRPC listener with health checks, reflection and a clean stop."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cutwatch.client.tls import Certificates
from cutwatch.runtime.settings import ConfigError

log = logging.getLogger(__name__)

# Signals must not leave the host in the clear.
HOST = "127.0.0.1"
# Streams never end by themselves, so a longer grace would only delay their clients' resuming.
STOP_GRACE_S = 0.2
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]


class Public(NamedTuple):
    """Where other hosts connect, each with a certificate that the authority signed."""

    address: str
    certificates: Certificates


class Listener:
    def __init__(self, name: str, full_name: str, port: int, max_message_bytes: int) -> None:
        self._name, self._full_name = name, full_name
        self.server = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", max_message_bytes),
                # By default a second server shares a busy port, and takes half of its calls.
                ("grpc.so_reuseport", 0),
                # Below the interval of every client's keepalive, or they are cut off.
                ("grpc.http2.min_ping_interval_without_data_ms", 500),
                ("grpc.keepalive_permit_without_calls", 1),
                # Frees the streams of clients that vanished.
                ("grpc.keepalive_time_ms", 20_000),
            ]
        )
        try:
            self.port = self.server.add_insecure_port(f"{HOST}:{port}")
        except RuntimeError as error:
            raise ConfigError(f"Port {port} is in use; choose another with --port.") from error

    def add_public(self, public: Public) -> None:
        authority, key, chain = public.certificates
        credentials = grpc.ssl_server_credentials([(key, chain)], authority, True)
        try:
            self.server.add_secure_port(public.address, credentials)
        except RuntimeError as error:
            raise ConfigError(
                f"Cannot listen on {public.address}; give a free HOST:PORT of this host."
            ) from error

    async def serve(self, ready: Callable[[], Awaitable[None]] | None = None) -> None:
        """Serve until SIGTERM or SIGINT. Health is NOT_SERVING until `ready` returns."""
        checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, self.server)
        reflection.enable_server_reflection(
            [self._full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], self.server
        )

        async def report(status: int) -> None:
            for name in ("", self._full_name):
                await checks.set(name, status)

        async def become_healthy() -> None:
            if ready:
                await ready()
            await report(health_pb2.HealthCheckResponse.SERVING)
            log.info("%s is serving on %s:%d", self._name, HOST, self.port)

        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await report(health_pb2.HealthCheckResponse.NOT_SERVING)
        await self.server.start()
        starting = asyncio.create_task(become_healthy())
        await stop.wait()
        starting.cancel()
        await checks.enter_graceful_shutdown()
        await self.server.stop(STOP_GRACE_S)
