"""The public gRPC methods."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

import grpc

from cutwatch.gateway.access import Doorman, Visitor, denial
from cutwatch.gateway.errors import StreamError, check_name, suspension
from cutwatch.gateway.flight_recorder import signals_json
from cutwatch.gateway.forwarding import forward_monitor, forward_subscription, forward_unary
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.pipeline import Pipeline, Send
from cutwatch.gateway.posting import Post
from cutwatch.gateway.site import Site
from cutwatch.gateway.status import machines_for, status_of
from cutwatch.gateway.visits import Visit
from cutwatch.runtime.rights import Use
from cutwatch.runtime.server import Context, metadata_of
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.signal_pb2 import Chunk

ObserverFactory = Callable[[str, bool, str], Observer]
"""From a stream's profile, whether it is live, and its call's traceparent."""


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
                if owner := self._admit(visit):
                    work = forward_monitor(owner, request, context, visit.suspended)
                else:
                    traceparent = metadata_of(context).get("traceparent", "")
                    work = self._monitor(
                        visit,
                        request.open,
                        _chunks(context),
                        context.write,
                        visit.suspended,
                        traceparent,
                    )
                await self._site.visits.run(visit, work)

    async def SendChunk(self, request: pb.SendChunkRequest, context: Context) -> Any:
        async with self._visitor(context) as visitor:
            site, name = self._site, request.machine
            check_name("machine's name", name)
            visitor.check(site.plant, "write", name)
            site.profile_of(name)
            if not visitor.is_passed_on and (owner := site.other_owner_of(name)):
                return await forward_unary(site.peers.dial(owner), "SendChunk", request, visitor)
            await self.started.wait()
            machine = site.machines.get(name)
            async with machine.posting:
                return await (await self._post_for(machine, request, visitor)).send(request)

    async def _post_for(
        self, machine: Machine, request: pb.SendChunkRequest, visitor: Visitor
    ) -> Post:
        post = machine.post
        if machine.owner and not (
            post and post.visit is machine.owner and post.visit.visitor.name == visitor.name
        ):
            text = f"Another client is sending for {machine.name}."
            raise StreamError(text, grpc.StatusCode.ABORTED)
        if post and post.takes(request):
            return post
        if post:
            await post.close()
        machine.post = post = Post(Visit(visitor, "write", machine.name))
        opening = pb.Open(
            machine=machine.name, stream_id=uuid.uuid4().hex[:16], mode=pb.STREAM_MODE_LIVE
        )

        async def hold() -> None:
            with self._site.machines.admitted():
                work = self._monitor(post.visit, opening, post.chunks(), post.hear, asyncio.Event())
                await self._site.visits.run(post.visit, work)

        post.start(hold())
        return post

    async def _monitor(
        self,
        visit: Visit,
        opening: pb.Open,
        chunks: AsyncIterator[Chunk],
        write: Send,
        suspended: asyncio.Event,
        traceparent: str = "",
    ) -> None:
        site, profile, live = self._site, self._site.profile_of(visit.machine), visit.use == "write"
        machine = site.machines.get(visit.machine) if live else None
        observer = self._observer_for(profile.name, live, traceparent)
        pipeline = Pipeline(opening, profile, site.backends, observer, machine)
        if machine:
            machine.claim(opening.stream_id, pipeline.resumed_since_ns, visit)

        async def send(response: pb.MonitorResponse) -> None:
            if machine:
                machine.subscribers.publish(response.outputs)
            await write(response)

        site.pipelines[visit], has_ended = pipeline, False
        try:
            await write(pb.MonitorResponse(opened=pipeline.opened))
            await pipeline.run(chunks, send, suspended)
            has_ended = True
        finally:
            del site.pipelines[visit]
            if machine:
                machine.release(visit, has_ended)

    async def Subscribe(self, request: pb.SubscribeRequest, context: Context) -> None:
        async with self._visitor(context) as visitor:
            visit = Visit(visitor, "read", request.machine)
            if owner := self._admit(visit):
                work = forward_subscription(owner, request, context)
            else:
                work = self._subscribe(visit, request.with_samples, context)
            await self._site.visits.run(visit, work)

    async def _subscribe(self, visit: Visit, with_samples: bool, context: Context) -> None:
        signals = signals_json(self._site.profile_of(visit.machine))
        subscribers = self._site.machines.get(visit.machine).subscribers
        with subscribers.subscribed(with_samples) as subscription:
            await context.write(pb.SubscribeResponse(signals_json=signals))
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

    def _admit(self, visit: Visit) -> grpc.aio.Channel | None:
        """A channel to the machine's owner, if that is another gateway."""
        check_name("machine's name", visit.machine)
        visit.visitor.check(self._site.plant, visit.use, visit.machine)
        peers, stays = self._site.peers, visit.visitor.is_passed_on or visit.use == "replay"
        owner = None if stays else peers.owner_of(visit.machine)
        visit.forwarded = owner is not None
        return peers.dial(owner) if owner else None

    def _visitor(self, context: Context) -> AbstractAsyncContextManager[Visitor]:
        return self._doorman.admitted(context, self._site.plant)


async def _chunks(context: Context) -> AsyncIterator[Chunk]:
    while (request := await context.read()) is not grpc.aio.EOF:
        if not request.HasField("chunk"):
            if request.HasField("suspend"):
                raise suspension()
            raise StreamError("After `open`, every message must be a chunk.")
        yield request.chunk
