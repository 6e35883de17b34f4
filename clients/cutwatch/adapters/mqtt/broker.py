"""A connection to a broker."""

import contextlib
import socket
import ssl
from collections.abc import AsyncIterator

import aiomqtt

from cutwatch.adapters.mqtt.settings import Broker
from cutwatch.adapters.troubles import LinkError, words_for
from cutwatch.client.errors import first_of
from cutwatch.common.addresses import is_local, split
from cutwatch.common.settings import ConfigError
from cutwatch.common.tls import client_context

ANSWER_S = KEEPALIVE_S = 5
MAX_UNREAD = 1024


def _tls_of(settings: Broker, host: str) -> ssl.SSLContext | None:
    is_wanted = bool(settings.ca_file or settings.certificate_file) or not is_local(host)
    if not (is_wanted if settings.tls is None else settings.tls):
        return None
    try:
        context = client_context(settings.ca_file)
        if settings.certificate_file:
            context.load_cert_chain(settings.certificate_file, settings.key_file, password=b"")
    except OSError as error:
        raise ConfigError(
            f"ca_file, certificate_file and key_file must be PEM files: {error.strerror}."
        ) from None
    return context


@contextlib.asynccontextmanager
async def connected(
    settings: Broker, will: aiomqtt.Will | None = None
) -> AsyncIterator[aiomqtt.Client]:
    """The session is clean, so that the broker hands over no old samples or commands."""
    host, port = split(settings.address)
    client = aiomqtt.Client(
        host,
        port,
        username=settings.user,
        password=settings.secret,
        will=will,
        timeout=ANSWER_S,
        keepalive=KEEPALIVE_S,
        max_queued_incoming_messages=MAX_UNREAD,
        tls_context=_tls_of(settings, host),
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )
    try:
        async with client:
            yield client
    except* aiomqtt.MqttError as errors:
        raise LinkError(
            f"the broker at {settings.address}: {words_for(first_of(errors))}"
        ) from None


async def subscribe(client: aiomqtt.Client, topics: list[str]) -> None:
    for topic in topics:
        (answer,) = await client.subscribe(topic, qos=1)
        if getattr(answer, "is_failure", False):
            raise LinkError(f"the broker does not let us read {topic}")
