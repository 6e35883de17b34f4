"""Wires the gateway together."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from cutwatch.gateway.metrics import Metrics
from cutwatch.gateway.observer import Passage
from cutwatch.gateway.servicer import GatewayServicer
from cutwatch.gateway.tracing import NO_PARENT, Choice, Tracing, parent_of
from cutwatch.runtime import limits, telemetry
from cutwatch.runtime.catalog import ANOMALY, GATEWAY, INGEST, QUALITY, Service, services_used_by
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.replicas import Replicas
from cutwatch.runtime.server import Listener, Public
from cutwatch.v1 import gateway_pb2, gateway_pb2_grpc

FULL_NAME = gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"].full_name


class StreamObserver:
    """Telemetry for one stream."""

    def __init__(
        self, metrics: Metrics, tracing: Tracing | None, profile: str, live: bool, traceparent: str
    ) -> None:
        self._metrics, self._tracing, self._profile = metrics, tracing, profile
        self._mode = "live" if live else "replay"
        # A call lasts for days, so only its first window joins its trace. The rest link to it.
        self._call = self._next_parent = parent_of(traceparent)
        self._chosen: list[Choice] = []

    def before_sending(self, passage: Passage) -> None:
        if self._tracing:
            parent = parent_of(passage.traceparent) if passage.traceparent else self._next_parent
            self._next_parent = NO_PARENT
            if choice := self._tracing.choose(passage, parent):
                self._chosen.append(choice)

    def after_sending(self, passages: Sequence[Passage]) -> None:
        for passage in passages:
            self._metrics.record(passage, self._profile, self._mode)
        while self._tracing and self._chosen:
            self._tracing.write(self._chosen.pop(), self._call)


async def serve_gateway(
    plant: Plant,
    addresses: Mapping[Service, Sequence[str]],
    port: int,
    metrics_port: int,
    public: Public | None,
) -> None:
    listener = Listener(GATEWAY, FULL_NAME, port, limits.MAX_CHUNK_BYTES)
    if public:
        listener.add_public(public)
    meters, processors = telemetry.meter_provider(metrics_port), telemetry.span_processors()
    tracing = Tracing(telemetry.gateway_resource(), telemetry.sampler(), processors)
    observer_for = partial(
        StreamObserver, Metrics(meters.get_meter("cutwatch")), tracing if processors else None
    )
    backends = {
        service: Replicas(service, addresses[service]) for service in services_used_by(plant)
    }
    backends[INGEST].paced_by = [backends[s] for s in (QUALITY, ANOMALY) if s in backends]
    servicer = GatewayServicer(plant, backends, observer_for)
    gateway_pb2_grpc.add_GatewayServiceServicer_to_server(servicer, listener.server)  # type: ignore[arg-type]

    async def all_reached() -> None:
        for replicas in backends.values():
            await replicas.reached.wait()

    async with asyncio.TaskGroup() as tasks:
        links = [tasks.create_task(replicas.run()) for replicas in backends.values()]
        await listener.serve(all_reached)
        for link in links:
            link.cancel()
    telemetry.flush([meters.shutdown, *(processor.shutdown for processor in processors)])
