"""A gateway's channels to the other services."""

import asyncio
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass

from cutwatch.client.credentials import CredentialFolder
from cutwatch.common.addresses import identity_of
from cutwatch.runtime import limits

CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]
LINK_OPTIONS = [
    *CHANNEL_OPTIONS,
    ("grpc.max_receive_message_length", limits.MAX_BATCH_BYTES),
    # So that no earlier refusal makes a new channel back off.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.min_reconnect_backoff_ms", 3000),  # in fact, how long a connection may take to open
    # A frozen replica keeps its socket open, so only a ping finds it out.
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
]
BREAKS = (grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError, EOFError, TimeoutError)

Dial = Callable[[str], grpc.aio.Channel]
"""From an address to a new channel, with the certificate of that moment."""


def dialer(service: str, tls: CredentialFolder | None) -> Dial:
    def dial(address: str) -> grpc.aio.Channel:
        if tls is None:
            return grpc.aio.insecure_channel(address, LINK_OPTIONS)
        options = [*LINK_OPTIONS, ("grpc.ssl_target_name_override", identity_of(service))]
        return grpc.aio.secure_channel(address, tls.current().for_channel(), options)

    return dial


def start_call(channel: grpc.aio.Channel, method: Any, request: Any = None) -> Any:
    """Calls a method that streams its responses, by its descriptor."""
    kind = channel.stream_stream if method.client_streaming else channel.unary_stream
    start: Any = kind(
        f"/{method.containing_service.full_name}/{method.name}",
        GetMessageClass(method.input_type).SerializeToString,
        GetMessageClass(method.output_type).FromString,
    )
    return start(request)


async def read_from(call: Any) -> Any:
    if (response := await call.read()) is grpc.aio.EOF:
        raise EOFError
    return response
