"""A replica's side of the transport: it holds what gateways send, and answers their batches."""

import asyncio
import logging
from collections import Counter
from typing import Any

import grpc

from cutwatch.runtime import limits, supplies
from cutwatch.runtime.batches import answer
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.server import Context, Doors, Listener
from cutwatch.runtime.servicer import Servicer
from cutwatch.runtime.stock import HOLD
from cutwatch.v1.replica_pb2 import HoldRequest, HoldResponse

log = logging.getLogger(__name__)

# A gateway that restarts finds its bundles still loaded.
KEEP_RELEASED_S = 10
DRAIN_POLL_S = 0.02


class Replica:
    def __init__(self, service: Service, servicer: Servicer[Any]) -> None:
        self._service, self._servicer = service, servicer
        self._holders: Counter[str] = Counter()
        self._loading = asyncio.Lock()
        self._links = 0

    async def serve(self, doors: Doors, drain_s: float) -> None:
        service = self._service
        listener = Listener(service.name, [service.full_name], doors, limits.MAX_BATCH_BYTES)
        listener.add_inner(service.method, self._answer_batches)
        listener.add_inner(HOLD, self._hold)

        async def drain() -> None:
            """Each gateway closes its link once another replica can take the work."""
            listener.presence.leaving.set()
            while self._links:
                await asyncio.sleep(DRAIN_POLL_S)

        await listener.serve(drain, drain_s)

    async def _answer_batches(self, _: object, context: Context) -> None:
        service, handler = self._service, self._servicer.handle
        slow = service.slow or self._servicer.waits
        self._links += 1
        try:
            while (request := await context.read()) is not grpc.aio.EOF:
                if slow:  # in a thread, so that health checks are still answered
                    response = await asyncio.to_thread(answer, service, handler, request.jobs)
                else:
                    response = answer(service, handler, request.jobs)
                await context.write(response)
        finally:
            self._links -= 1

    async def _hold(self, _: object, context: Context) -> None:
        held: set[str] = set()
        try:
            while (request := await context.read()) is not grpc.aio.EOF:
                key, error = request.key, ""
                if request.HasField("supply"):
                    self._holders[key] += key not in held
                    held.add(key)
                    # Shielded, so that a gateway that goes away starts no second load beside it.
                    error = await asyncio.shield(self._load(request))
                elif key in held:
                    held.remove(key)
                    self._release_later(key)
                del request  # a bundle's files
                await context.write(HoldResponse(error=error))
        finally:
            for key in held:
                self._release_later(key)

    async def _load(self, request: HoldRequest) -> str:
        def load() -> Any:
            return self._servicer.load(supplies.from_request(request))

        async with self._loading:
            if request.key not in self._servicer.loaded:
                try:
                    self._servicer.loaded[request.key] = await asyncio.to_thread(load)
                except Exception as error:
                    return str(error) or type(error).__name__
                log.info("Loaded %s %s", request.key, request.bundle.path)
        return ""

    def _release_later(self, key: str) -> None:
        def release() -> None:
            self._holders[key] -= 1
            if not self._holders[key]:
                del self._holders[key]
                self._servicer.loaded.pop(key, None)

        asyncio.get_running_loop().call_later(KEEP_RELEASED_S, release)
