"""Runs an adapter until it is cancelled, or its standard input ends."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence

from cutwatch.adapters.config import AdapterFile
from cutwatch.adapters.machine import NOT_REACHED, Machine
from cutwatch.adapters.port import Link, Port
from cutwatch.adapters.troubles import InputEndedError, keep_trying
from cutwatch.adapters.uplink import Uplink
from cutwatch.client import AsyncClient
from cutwatch.client.errors import first_of
from cutwatch.common.settings import ConfigError

log = logging.getLogger(__name__)

TICK_S = 0.05
FIRST_ANSWER_S, LAST_RESULTS_S, LAST_WRITES_S = 3, 3, 2


class Plant:
    """The machines and links that a config describes."""

    def __init__(self, config: AdapterFile, may_write: bool) -> None:
        times = (config.stale_after_s, config.context_delay_s)
        self.machines = {name: Machine(name, *times) for _, name, _ in config.wirings()}
        self.ports: list[Port] = []
        self.links: list[Link] = []
        for name, connection in config.connections.items():
            ports = {
                machine: Port(name, self.machines[machine], wiring, may_write)
                for machine, wiring in connection.machines.items()
            }
            self.ports += ports.values()
            self.links += connection.load(connection.module).links(connection, ports)

    def start_links(self) -> list[asyncio.Task[None]]:
        return [asyncio.create_task(keep_trying(link.run, link.fail)) for link in self.links]


async def run(config: AdapterFile, test_alarms: Sequence[str], is_patient: bool) -> None:
    plant = Plant(config, may_write=True)
    for name in test_alarms:
        if name not in plant.machines:
            raise ConfigError(f"--test-alarm: the config has no machine {name}.")
        plant.machines[name].handshakes.is_testing = True
    async with AsyncClient(config.gateway, config.tls) as client:
        buffer_bytes = round(config.buffer_mb * 10**6)
        uplinks = [Uplink(machine, client, buffer_bytes) for machine in plant.machines.values()]
        streams = {uplink: asyncio.create_task(uplink.run()) for uplink in uplinks}
        tasks = [*streams.values(), asyncio.create_task(_tick(uplinks, is_patient))]
        tasks += [asyncio.create_task(uplink.pass_orders()) for uplink in uplinks]
        log.info("Adapting %s to the gateway at %s", ", ".join(plant.machines), config.gateway)
        try:
            # Until a stream is open, its channels' rates are unknown, and samples have no place.
            await _until(
                lambda: not any(m.gateway.text == NOT_REACHED for m in plant.machines.values()),
                FIRST_ANSWER_S,
            )
            tasks += plant.start_links()
            await until_failure(tasks)
        except InputEndedError:
            log.info("The input has ended")
        finally:
            await _wind_up(plant, [task for uplink, task in streams.items() if uplink.finish()])
            await cancel(tasks)


async def until_failure(
    tasks: Iterable[asyncio.Task[None]], timeout_s: float | None = None
) -> None:
    """Unlike a task group, it leaves the others running, so that they can say their last words."""
    done, _ = await asyncio.wait(tasks, timeout=timeout_s, return_when=asyncio.FIRST_EXCEPTION)
    for task in done:
        if error := task.exception():
            raise first_of(error)


async def cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    done, _ = await asyncio.wait(tasks, timeout=LAST_WRITES_S)
    for task in done:
        _ = task.cancelled() or task.exception()


async def _tick(uplinks: list[Uplink], is_patient: bool) -> None:
    """A mistake in one machine's config does not stop the others."""
    while is_patient or not all(uplink.is_mistaken for uplink in uplinks):
        for uplink in uplinks:
            uplink.machine.tick()
        await asyncio.sleep(TICK_S)
    raise ConfigError(f"{uplinks[0].machine.gateway}.")


async def _wind_up(plant: Plant, streams: list[asyncio.Task[None]]) -> None:
    for machine in plant.machines.values():
        machine.has_stopped = True
        machine.show_changes()
    if streams:
        await asyncio.wait(streams, timeout=LAST_RESULTS_S)
    await _until(lambda: not any(port.is_writing for port in plant.ports), LAST_WRITES_S)


async def _until(condition: Callable[[], bool], at_most_s: float) -> None:
    for _ in range(round(at_most_s / TICK_S)):
        await asyncio.sleep(TICK_S)
        if condition():
            return
