"""The page's listener, and what every response has in common."""

import contextlib
import secrets
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import grpc
from aiohttp import web
from aiohttp.typedefs import Handler

from cutwatch.client.channels import is_break
from cutwatch.client.credentials import CHAIN, KEY, CredentialFolder
from cutwatch.common.addresses import HOST, joined
from cutwatch.common.settings import ConfigError
from cutwatch.page.api import Api, Faults
from cutwatch.page.gateway import Gateway
from cutwatch.page.sessions import Sessions

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 2**16
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
STATUSES = {
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.FAILED_PRECONDITION: 409,
}


@dataclass(frozen=True)
class Door:
    port: int
    host: str = HOST
    tls: CredentialFolder | None = None


@dataclass(frozen=True)
class Opened:
    url: str
    starter_password: str | None
    """Of the users viewer, operator and engineer, if the configuration names none."""

    @property
    def words(self) -> str:
        hint = f"\nSign in as engineer, operator or viewer. The password is {self.starter_password}"
        return f"The page is at {self.url}{hint if self.starter_password else ''}"


@contextlib.asynccontextmanager
async def serving_page(
    config: Path, gateway: Gateway, door: Door, faults: Faults | None = None
) -> AsyncIterator[Opened]:
    password = None if door.tls else secrets.token_hex(6)  # only on loopback
    own_secret, tls = secrets.token_bytes(), door.tls
    # Replicas share the gateway's key, and so each other's sessions.
    sessions = Sessions(config, lambda: tls.current().key if tls else own_secret, password)
    app = web.Application(middlewares=[_guarded], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/", _index), web.static("/static", STATIC)])
    app.add_routes(Api(gateway, sessions, faults).routes())
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)
    await runner.setup()
    try:
        try:
            context = _rotating(tls) if tls else None
            await web.TCPSite(runner, door.host, door.port, ssl_context=context).start()
        except OSError as error:
            address = joined(door.host, door.port)
            raise ConfigError(
                f"The page cannot listen on {address}; choose another port."
            ) from error
        url = f"http{'s' * bool(tls)}://{joined(door.host, runner.addresses[0][1])}"
        yield Opened(url, None if sessions.has_own_users else password)
    finally:
        await runner.cleanup()
        await gateway.close()


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-store" if "/api/" in request.path else "no-cache"


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Another site's form cannot send this type, and its script must ask first, which we refuse.
    if request.method == "POST" and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send JSON.")
    try:
        return await handler(request)
    except grpc.aio.AioRpcError as error:
        is_away = is_break(error) or error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        text = "The gateway does not answer." if is_away else error.details()
        return web.Response(status=STATUSES.get(error.code(), 503), text=text)


def _rotating(tls: CredentialFolder) -> ssl.SSLContext:
    def load() -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(tls.path / CHAIN, tls.path / KEY)
        return context

    in_use, first = tls.current(), load()
    newest = first

    def before_handshake(connection: ssl.SSLObject, *_: object) -> None:
        nonlocal in_use, newest
        with contextlib.suppress(OSError):  # while the files are being replaced
            if (current := tls.current()) is not in_use:
                newest, in_use = load(), current
        connection.context = newest

    first.sni_callback = before_handshake
    return first
