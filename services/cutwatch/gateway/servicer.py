"""The public gRPC methods."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc

from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.machines import Machines
from cutwatch.gateway.observer import Observer
from cutwatch.gateway.opening import profile_channels
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.runtime.calls import Backends
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.trained import profile_content
from cutwatch.v1 import gateway_pb2 as pb
from cutwatch.v1.signal_pb2 import Chunk

Context = grpc.aio.ServicerContext[Any, Any]
ObserverFactory = Callable[[str, bool, str], Observer]
"""From a stream's profile, whether it is live, and its call's traceparent."""

MAX_STATUS_CHARS = 2000  # gRPC drops a status that overflows its metadata limit


class GatewayServicer:
    def __init__(self, plant: Plant, backends: Backends, observer_for: ObserverFactory) -> None:
        self._plant, self._backends, self._observer_for = plant, backends, observer_for
        self._machines = Machines(plant)

    async def Monitor(self, _: object, context: Context) -> None:
        async with _errors_as_status(context):
            with self._machines.admitted():
                request = await context.read()
                if request is grpc.aio.EOF or not request.HasField("open"):
                    raise StreamError("A stream's first message must be `open`.")
                await self._monitor(request.open, context)

    async def _monitor(self, opening: pb.Open, context: Context) -> None:
        profile = self._machines.profile_of(opening.machine)
        live = opening.mode == pb.STREAM_MODE_LIVE
        machine = self._machines.get(opening.machine) if live else None
        traceparent = dict(context.invocation_metadata() or ()).get("traceparent", "")
        observer = self._observer_for(profile.name, live, str(traceparent))
        pipeline = Pipeline(opening, profile, self._backends, observer, machine)

        async def send(response: pb.MonitorResponse) -> None:
            if machine:
                machine.publish(response.outputs)
            await context.write(response)

        async def stream() -> None:
            await context.write(pb.MonitorResponse(opened=pipeline.opened))
            await pipeline.run(_chunks(context), send)

        if machine is None:
            return await stream()
        task = asyncio.create_task(stream())
        try:
            machine.claim(opening.stream_id, task)
            machine.tools = pipeline.tools
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            raise machine.fenced_error()
        return task.result()

    async def Subscribe(self, request: pb.SubscribeRequest, context: Context) -> None:
        async with _errors_as_status(context):
            signals = self._machines.profile_of(request.machine).settings.signals()
            machine = self._machines.get(request.machine)
            with machine.subscribed(request.with_samples) as subscription:
                signals_json = json.dumps(profile_content(signals))
                await context.write(pb.SubscribeResponse(signals_json=signals_json))
                async for response in subscription.responses():
                    await context.write(response)

    async def ListMachines(self, request: object, context: Context) -> pb.ListMachinesResponse:
        response = pb.ListMachinesResponse()
        for name, profile_name in self._plant.machines.items():
            profile = self._plant.profiles[profile_name]
            response.machines.add(
                name=name,
                profile=profile_name,
                channels=profile_channels(profile),
                simulated=profile.settings.simulated,
            )
        return response


async def _chunks(context: Context) -> AsyncIterator[Chunk]:
    while (request := await context.read()) is not grpc.aio.EOF:
        if not request.HasField("chunk"):
            raise StreamError("After `open`, every message must be a chunk.")
        yield request.chunk


@asynccontextmanager
async def _errors_as_status(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except StreamError as error:
        await context.abort(error.code, str(error)[:MAX_STATUS_CHARS])
