"""The channel to a gateway, replaced when its credentials rotate."""

from pathlib import Path
from typing import Any

import grpc

from cutwatch.client.credentials import CredentialFolder, Credentials
from cutwatch.client.errors import STORE_AWAY, CutwatchError, RefusedError, UnreachableError
from cutwatch.v1.floor_pb2_grpc import FloorServiceStub
from cutwatch.v1.gateway_pb2_grpc import GatewayServiceStub

Proof = str | Path | grpc.ChannelCredentials | None
"""A folder that `cutwatch issue` wrote, or gRPC's own credentials, or none on loopback."""

CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),  # a hop's samples, or a recording
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
]
BREAKS = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
# When a write meets a broken call, grpc.aio reports INTERNAL with these words, hiding the cause.
FAILED_WRITE = "Internal error from Core"
# A TLS handshake that fails gives no reason.
TLS_HINT = "If it is up, check the port, and give credentials of its own that have not expired."


def is_break(error: grpc.aio.AioRpcError) -> bool:
    if error.details() == STORE_AWAY:
        return False
    return error.code() in BREAKS or error.details() == FAILED_WRITE


class Channels:
    def __init__(self, address: str, proof: Proof) -> None:
        self._address, self._proof = address, proof
        self._folder = CredentialFolder(Path(proof)) if isinstance(proof, str | Path) else None
        self._in_use: Credentials | None = None
        # Earlier ones stay open, for the calls that are on them.
        self._channels: list[grpc.aio.Channel] = []
        self._stub: Any = None
        self._closed = False
        self.stub()

    def stub(self) -> Any:
        current = self._folder.current() if self._folder else None
        if self._stub is None or (current is not self._in_use and not self._closed):
            tls: Any = current.for_channel() if current else self._proof
            self._channels.append(
                grpc.aio.secure_channel(self._address, tls, CHANNEL_OPTIONS)
                if tls
                else grpc.aio.insecure_channel(self._address, CHANNEL_OPTIONS)
            )
            self._stub, self._in_use = GatewayServiceStub(self._channels[-1]), current
        return self._stub

    def floor_stub(self) -> Any:
        self.stub()
        return FloorServiceStub(self._channels[-1])

    async def close(self) -> None:
        self._closed = True
        for channel in self._channels:
            await channel.close()

    def explain(self, error: grpc.aio.AioRpcError) -> CutwatchError:
        if not is_break(error):
            return RefusedError(error.code(), error.details() or error.code().name)
        text = f"The gateway at {self._address} is unavailable: {error.details()}".rstrip(". ")
        if self._proof or not self._address.startswith(("127.", "localhost")):
            return UnreachableError(f"{text}. {TLS_HINT}")
        return UnreachableError(f"{text}.")
