"""What the browser asks for. The gateway decides what a role may do."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import grpc
from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from cutwatch.client.floor import Floor
from cutwatch.client.sheets import history_csv
from cutwatch.page import plots
from cutwatch.page.gateway import Gateway
from cutwatch.page.sessions import COOKIE, Sessions
from cutwatch.v1 import floor_pb2

METHODS = dict(floor_pb2.DESCRIPTOR.services_by_name["FloorService"].methods_by_name)
del METHODS["GetRecording"]  # `recording` serves it, much smaller
# However many screens are open, the gateway is asked no more often.
OVERVIEW_EVERY_S = 0.5
RECHECK_S = 5
MAX_SHEET_ROWS = 50_000


@dataclass(frozen=True)
class Faults:
    """The demo's."""

    machines: list[str]
    names: list[str]
    inject: Callable[[str, str], None]


def as_json(message: Message) -> Any:
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)


class Api:
    def __init__(self, gateway: Gateway, sessions: Sessions, faults: Faults | None) -> None:
        self._gateway, self._sessions, self._faults = gateway, sessions, faults
        self._overview: tuple[float, asyncio.Task[str]] | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/session", self._session),
            web.post("/api/sign-in", self._sign_in),
            web.post("/api/sign-out", self._sign_out),
            web.get("/api/overview", self._shared_overview),
            web.post("/api/call/{method}", self._call),
            web.get("/api/recording", self._recording),
            web.get("/api/live", self._live),
            web.get("/api/part.csv", self._part_sheet),
            web.post("/api/inject", self._inject),
        ]

    async def _session(self, request: web.Request) -> web.Response:
        person, faults = self._sessions.person_of(request), self._faults
        demo = {"machines": faults.machines, "faults": faults.names} if faults else None
        return web.json_response({"name": person.name, "role": person.role, "demo": demo})

    async def _sign_in(self, request: web.Request) -> web.Response:
        name, password = await _texts(request, "name", "password")
        return await self._sessions.sign_in(request, name.strip(), password)

    async def _sign_out(self, request: web.Request) -> web.Response:
        (response := web.json_response({})).del_cookie(COOKIE)
        return response

    async def _shared_overview(self, request: web.Request) -> web.Response:
        async def fetch() -> str:
            asked = floor_pb2.ListMachineStatesRequest()
            return json.dumps(
                as_json(await self._gateway.call("viewer", "ListMachineStates", asked))
            )

        self._sessions.person_of(request)
        if self._overview is None or time.monotonic() - self._overview[0] > OVERVIEW_EVERY_S:
            self._overview = (time.monotonic(), asyncio.create_task(fetch()))
        return web.json_response(text=await asyncio.shield(self._overview[1]))

    async def _call(self, request: web.Request) -> web.Response:
        person, method = (
            self._sessions.person_of(request),
            METHODS.get(request.match_info["method"]),
        )
        if method is None:
            raise web.HTTPNotFound
        asked: Any = GetMessageClass(method.input_type)()
        try:
            json_format.Parse(await request.read(), asked)
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise web.HTTPBadRequest(text=ascii(str(error))) from None
        if "user" in method.input_type.fields_by_name:
            asked.user = person.name
        return web.json_response(as_json(await self._gateway.call(person.role, method.name, asked)))

    def _floor(self, request: web.Request) -> Floor:
        return Floor(partial(self._gateway.call, self._sessions.person_of(request).role))

    async def _recording(self, request: web.Request) -> web.Response:
        machine, event_id = (request.query.get(name, "") for name in ("machine", "event"))
        recording = await self._floor(request).recording(machine, event_id)
        return web.json_response(plots.of_recording(recording))

    async def _part_sheet(self, request: web.Request) -> web.Response:
        floor, part = self._floor(request), request.query.get("part", "")
        if not part:
            raise web.HTTPBadRequest(text="Name a part.")
        cuts = await floor.cuts(part=part, limit=MAX_SHEET_ROWS + 1)
        if len(cuts) > MAX_SHEET_ROWS:
            raise web.HTTPBadRequest(text=f"The part has over {MAX_SHEET_ROWS} cuts; use the SDK.")
        sheet = await asyncio.to_thread(history_csv, cuts, await floor.alarms(part=part))
        name = f"attachment; filename*=UTF-8''part-{quote(part, safe='')}.csv"
        return web.Response(
            body=sheet, content_type="text/csv", headers={"Content-Disposition": name}
        )

    async def _live(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events. The browser calls again by itself when they end."""
        role = self._sessions.person_of(request).role
        call = self._gateway.follow(role, request.query.get("machine", ""))
        try:
            signals_json = (await call.read()).signals_json
            headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
            await (events := web.StreamResponse(headers=headers)).prepare(request)
            hop_ms, checked_s = json.loads(signals_json).get("hop_ms", 100), time.monotonic()
            with contextlib.suppress(grpc.aio.AioRpcError, ConnectionError, web.HTTPUnauthorized):
                await events.write(b"retry: 1000\n\n")
                while response := await call.read():
                    if time.monotonic() - checked_s > RECHECK_S:
                        self._sessions.person_of(request)
                        checked_s = time.monotonic()
                    outputs = [as_json(output) for output in response.outputs]
                    content = {"hopS": hop_ms / 1000, "outputs": outputs}
                    if response.HasField("samples"):
                        content["samples"] = plots.of_hop(signals_json, response.samples)
                    await events.write(f"data: {json.dumps(content)}\n\n".encode())
            return events
        finally:
            call.cancel()

    async def _inject(self, request: web.Request) -> web.Response:
        person, faults = self._sessions.person_of(request), self._faults
        machine, fault = await _texts(request, "machine", "fault")
        if person.role == "viewer":
            raise web.HTTPForbidden(text="A viewer may not inject a fault.")
        if not (faults and machine in faults.machines and fault in faults.names):
            raise web.HTTPNotFound(text="There is no such simulated fault.")
        faults.inject(machine, fault)
        return web.json_response({})


async def _texts(request: web.Request, *names: str) -> list[str]:
    try:
        content = await request.json()
        return [content[name].encode().decode() for name in names]
    except ValueError, LookupError, TypeError, AttributeError:
        raise web.HTTPBadRequest(text=f"Send {' and '.join(names)} as text, in JSON.") from None
