"""Wires the gateway together."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from cutwatch.gateway import gauges
from cutwatch.gateway.access import Doorman
from cutwatch.gateway.escalation import Escalator
from cutwatch.gateway.floor_servicer import FloorServicer
from cutwatch.gateway.machines import Machines
from cutwatch.gateway.metrics import Metrics
from cutwatch.gateway.peers import Peers
from cutwatch.gateway.reloading import Reloader
from cutwatch.gateway.servicer import GatewayServicer
from cutwatch.gateway.site import Site
from cutwatch.gateway.stream_observer import StreamObserver
from cutwatch.gateway.tracing import Tracing
from cutwatch.runtime import limits, telemetry
from cutwatch.runtime.catalog import ANOMALY, GATEWAY, INGEST, QUALITY, SERVICES
from cutwatch.runtime.dialing import dialer
from cutwatch.runtime.discovery import discover
from cutwatch.runtime.replicas import REPLICA_WAIT_S, Replicas
from cutwatch.runtime.server import Doors, Listener
from cutwatch.store.journal import Journal
from cutwatch.v1 import floor_pb2, floor_pb2_grpc, gateway_pb2, gateway_pb2_grpc

FULL_NAMES = [
    gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"].full_name,
    floor_pb2.DESCRIPTOR.services_by_name["FloorService"].full_name,
]
# The longest that the store's threads keep the interpreter from a decision. Python's own is 5 ms.
THREAD_TURN_S = 0.001
# Shares of the time for draining.
UNLISTING_SHARE, MOVING_SHARE = 0.15, 0.5


async def serve_gateway(
    config: Path,
    targets: Mapping[str, Sequence[str]],
    doors: Doors,
    metrics_port: int,
    drain_s: float,
    state: Path,
    store_url: str | None,
) -> None:
    """`targets` says where to find each service, and other gateways."""
    link_tls = doors.tls if doors.links_have_tls else None
    backends = {s: Replicas(s, dialer(s.name, link_tls)) for s in SERVICES.values()}
    backends[INGEST].paced_by = [backends[QUALITY], backends[ANOMALY]]
    reloader = Reloader(config, backends)
    doorman = Doorman(doors.tls, takes_tokens=doors.token_port is not None)
    listener = Listener(GATEWAY, FULL_NAMES, doors, limits.MAX_CHUNK_BYTES)
    sys.setswitchinterval(THREAD_TURN_S)
    journal = Journal(state, store_url, lambda: reloader.plant.history)
    peers = Peers(listener.presence, dialer(GATEWAY, link_tls))
    site = Site(reloader, backends, peers, journal, Machines(journal))
    escalator = Escalator(site)
    await journal.start(site.machines.recall)

    meters = telemetry.meter_provider(doors.ops_host, metrics_port)
    meter, processors = meters.get_meter("cutwatch"), telemetry.span_processors()
    gauges.observe(meter, site, doorman, doors.tls)
    tracing = Tracing(telemetry.gateway_resource(), telemetry.sampler(), processors)
    observer_for = partial(StreamObserver, Metrics(meter), tracing if processors else None)
    servicer = GatewayServicer(site, doorman, observer_for)
    gateway_pb2_grpc.add_GatewayServiceServicer_to_server(servicer, listener.server)  # type: ignore[arg-type]
    floor_pb2_grpc.add_FloorServiceServicer_to_server(FloorServicer(site, doorman), listener.server)  # type: ignore[arg-type]

    async def start() -> None:
        asyncio.get_running_loop().call_later(REPLICA_WAIT_S, servicer.started.set)
        await reloader.until_served()
        servicer.started.set()

    async def drain() -> None:
        # A load balancer sends new calls for a while after our health has failed.
        await asyncio.sleep(UNLISTING_SHARE * drain_s)
        listener.presence.leaving.set()
        refusing = asyncio.create_task(listener.server.stop(drain_s + 1))
        await site.visits.suspend_all(MOVING_SHARE * drain_s)
        refusing.cancel()

    async def keep_up() -> None:
        async with asyncio.TaskGroup() as tasks:
            members = {s.name: replicas.set_addresses for s, replicas in backends.items()}
            for name, take in (members | {GATEWAY: site.peers.set_addresses}).items():
                tasks.create_task(discover(targets.get(name, ()), partial(take, tasks=tasks)))
            tasks.create_task(reloader.follow(site.apply_plant))
            tasks.create_task(site.keep_up())
            tasks.create_task(site.watch_machines())
            tasks.create_task(journal.keep_up(site.machines.recall))
            tasks.create_task(escalator.keep_up())

    async with asyncio.TaskGroup() as tasks:
        upkeep = tasks.create_task(keep_up())
        await listener.serve(drain, drain_s, start)
        upkeep.cancel()
    await journal.close()
    telemetry.flush([meters.shutdown, *(processor.shutdown for processor in processors)])
