"""The public gRPC methods."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import grpc

from cutwatch.gateway.access import Doorman, Visitor, denial
from cutwatch.gateway.errors import StreamError, check_name, suspension
from cutwatch.gateway.forwarding import FORWARDED, forward_monitor, forward_subscription
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.gateway.site import Site
from cutwatch.gateway.status import machines_for, status_of
from cutwatch.gateway.visits import Visit
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.rights import Use
from cutwatch.runtime.server import Context
from cutwatch.runtime.trained import profile_content
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.signal_pb2 import Chunk

ObserverFactory = Callable[[str, bool, str], Observer]
"""From a stream's profile, whether it is live, and its call's traceparent."""

MAX_STATUS_CHARS = 2000  # gRPC drops a status that overflows its metadata limit


class GatewayServicer:
    def __init__(self, site: Site, doorman: Doorman, observer_for: ObserverFactory) -> None:
        self._site, self._doorman, self._observer_for = site, doorman, observer_for
        self.started = asyncio.Event()
        """Until it is set, streams wait for the replicas that are being reached."""

    async def Monitor(self, _: object, context: Context) -> None:
        async with self._visitor(context) as visitor:
            with self._site.machines.admitted():
                request = await context.read()
                if request is grpc.aio.EOF or not request.HasField("open"):
                    raise StreamError("A stream's first message must be `open`.")
                await self.started.wait()
                use: Use = "write" if request.open.mode == pb.STREAM_MODE_LIVE else "replay"
                visit = Visit(visitor, use, request.open.machine)
                if owner := self._admit(visit, context):
                    work = forward_monitor(owner, request, context, visit.suspended)
                else:
                    work = self._monitor(visit, request.open, context)
                await self._site.visits.run(visit, work)

    async def _monitor(self, visit: Visit, opening: pb.Open, context: Context) -> None:
        site, profile, live = self._site, self._profile_of(visit), visit.use == "write"
        machine = site.machines.get(visit.machine) if live else None
        traceparent = dict(context.invocation_metadata() or ()).get("traceparent", "")
        observer = self._observer_for(profile.name, live, str(traceparent))
        pipeline = Pipeline(opening, profile, site.backends, observer, machine)
        if machine:
            machine.claim(opening.stream_id, pipeline.resumed_since_ns, visit)
            machine.tools = pipeline.tools

        async def send(response: pb.MonitorResponse) -> None:
            if machine:
                machine.publish(response.outputs)
            await context.write(response)

        site.pipelines[visit] = pipeline
        try:
            await context.write(pb.MonitorResponse(opened=pipeline.opened))
            await pipeline.run(_chunks(context), send, visit.suspended)
        finally:
            del site.pipelines[visit]
            if machine:
                machine.release(visit)

    async def Subscribe(self, request: pb.SubscribeRequest, context: Context) -> None:
        async with self._visitor(context) as visitor:
            visit = Visit(visitor, "read", request.machine)
            if owner := self._admit(visit, context):
                work = forward_subscription(owner, request, context)
            else:
                work = self._subscribe(visit, request.with_samples, context)
            await self._site.visits.run(visit, work)

    async def _subscribe(self, visit: Visit, with_samples: bool, context: Context) -> None:
        signals_json = json.dumps(profile_content(self._profile_of(visit).settings.signals()))
        with self._site.machines.get(visit.machine).subscribed(with_samples) as subscription:
            await context.write(pb.SubscribeResponse(signals_json=signals_json))
            async for response in subscription.responses():
                await context.write(response)

    async def ListMachines(self, request: object, context: Context) -> pb.ListMachinesResponse:
        async with self._visitor(context) as visitor:
            return machines_for(self._site.plant, visitor.rights(self._site.plant))

    async def GetStatus(self, request: object, context: Context) -> pb.GetStatusResponse:
        async with self._visitor(context) as visitor:
            if not visitor.rights(self._site.plant).status:
                raise denial(f"Client {visitor.name} may not read the status; give it `status`.")
            return status_of(self._site)

    def _admit(self, visit: Visit, context: Context) -> grpc.aio.Channel | None:
        """A channel to the machine's owner, if that is another gateway."""
        check_name("machine's name", visit.machine)
        visit.visitor.check(self._site.plant, visit.use, visit.machine)
        passed_on = visit.visitor.trusted and FORWARDED in dict(context.invocation_metadata() or ())
        peers = self._site.peers
        owner = None if passed_on or visit.use == "replay" else peers.owner_of(visit.machine)
        visit.forwarded = owner is not None
        return peers.dial(owner) if owner else None

    def _profile_of(self, visit: Visit) -> LoadedProfile:
        if profile := self._site.plant.profile_of(visit.machine):
            return profile
        raise StreamError(
            f"Unknown machine {visit.machine}; "
            "add it under `machines` in the gateway's configuration.",
            grpc.StatusCode.NOT_FOUND,
        )

    @asynccontextmanager
    async def _visitor(self, context: Context) -> AsyncIterator[Visitor]:
        """Every method starts here, and its errors become a status here."""
        try:
            yield self._doorman.identify(context, self._site.plant)
        except StreamError as error:
            self._doorman.note_refusal(error, context)
            await context.abort(error.code, str(error)[:MAX_STATUS_CHARS])


async def _chunks(context: Context) -> AsyncIterator[Chunk]:
    while (request := await context.read()) is not grpc.aio.EOF:
        if not request.HasField("chunk"):
            if request.HasField("suspend"):
                raise suspension()
            raise StreamError("After `open`, every message must be a chunk.")
        yield request.chunk
