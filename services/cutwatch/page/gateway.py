"""The page's calls to the gateway, each with the rights of a person's role."""

from typing import Any

import grpc

from cutwatch.client.credentials import CredentialFolder, Credentials
from cutwatch.runtime.catalog import GATEWAY
from cutwatch.runtime.dialing import dialer
from cutwatch.runtime.rights import ROLE_KEY, Role
from cutwatch.v1.floor_pb2_grpc import FloorServiceStub
from cutwatch.v1.gateway_pb2 import SubscribeRequest
from cutwatch.v1.gateway_pb2_grpc import GatewayServiceStub

ANSWER_S = 20


class Gateway:
    def __init__(self, address: str, tls: CredentialFolder | None) -> None:
        """`tls` holds the gateway's own credentials."""
        self._address, self._tls = address, tls
        self._channel: grpc.aio.Channel | None = None
        self._in_use: Credentials | None = None

    def _connected(self) -> grpc.aio.Channel:
        current = self._tls.current() if self._tls else None
        if self._channel is None or current is not self._in_use:
            self._channel, self._in_use = dialer(GATEWAY, self._tls)(self._address), current
        return self._channel

    async def call(self, role: Role, method: str, request: Any) -> Any:
        start = getattr(FloorServiceStub(self._connected()), method)
        return await start(request, metadata=[(ROLE_KEY, role)], timeout=ANSWER_S)

    def follow(self, role: Role, machine: str) -> Any:
        request = SubscribeRequest(machine=machine, with_samples=True)
        return GatewayServiceStub(self._connected()).Subscribe(
            request, metadata=((ROLE_KEY, role),)
        )

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()
