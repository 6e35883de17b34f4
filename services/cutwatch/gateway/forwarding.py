"""Passes a call on to the gateway that owns its machine."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import grpc

from cutwatch.client.channels import is_break
from cutwatch.gateway.access import Visitor
from cutwatch.gateway.errors import StreamError
from cutwatch.runtime.dialing import BREAKS
from cutwatch.runtime.rights import CLIENT_KEY
from cutwatch.runtime.server import Context, metadata_of
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.floor_pb2_grpc import FloorServiceStub
from cutwatch.v1.gateway_pb2_grpc import GatewayServiceStub

ANSWER_S = 20


async def forward_monitor(
    channel: grpc.aio.Channel, first: pb.MonitorRequest, context: Context, suspended: asyncio.Event
) -> None:
    async with _stub_on(channel) as stub:
        call, writing = stub.Monitor(metadata=_metadata(context)), asyncio.Lock()

        async def pass_requests() -> None:
            with contextlib.suppress(*BREAKS):  # the responses tell why
                request: Any = first
                while request is not grpc.aio.EOF:
                    async with writing:
                        await call.write(request)
                    request = await context.read()
                async with writing:
                    await call.done_writing()

        async def pass_suspension() -> None:
            await suspended.wait()
            with contextlib.suppress(*BREAKS):
                async with writing:
                    await call.write(pb.MonitorRequest(suspend=pb.Suspend()))

        writers = [asyncio.create_task(pass_requests()), asyncio.create_task(pass_suspension())]
        try:
            await _pass_responses(call, context)
        finally:
            for writer in writers:
                writer.cancel()


async def forward_subscription(
    channel: grpc.aio.Channel, request: pb.SubscribeRequest, context: Context
) -> None:
    async with _stub_on(channel) as stub:
        await _pass_responses(stub.Subscribe(request, metadata=_metadata(context)), context)


async def forward_unary(
    channel: grpc.aio.Channel, method: str, request: Any, visitor: Visitor, wait_s: float = ANSWER_S
) -> Any:
    service = GatewayServiceStub if method == "SendChunk" else FloorServiceStub
    async with _stub_on(channel, service) as stub:
        metadata = [(CLIENT_KEY, visitor.name)]
        return await getattr(stub, method)(request, metadata=metadata, timeout=wait_s)


async def _pass_responses(call: Any, context: Context) -> None:
    while (response := await call.read()) is not grpc.aio.EOF:
        await context.write(response)


def _metadata(context: Context) -> list[tuple[str, Any]]:
    """The client's token stays here."""
    return [(CLIENT_KEY, ""), ("traceparent", metadata_of(context).get("traceparent", ""))]


@contextlib.asynccontextmanager
async def _stub_on(channel: grpc.aio.Channel, stub: Any = GatewayServiceStub) -> AsyncIterator[Any]:
    try:
        async with channel:
            yield stub(channel)
    except grpc.aio.AioRpcError as error:
        if is_break(error):
            text = "The gateway that owned the machine has let it go; call again."
            raise StreamError(text, grpc.StatusCode.UNAVAILABLE) from None
        raise StreamError(error.details() or "", error.code()) from None
