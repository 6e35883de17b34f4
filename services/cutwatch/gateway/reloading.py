"""Puts a changed configuration or bundle into service, once every replica has loaded it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cutwatch.common.settings import ConfigError
from cutwatch.gateway.source import PlantSource
from cutwatch.runtime.catalog import Service, services_used_by
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.replicas import Replicas

log = logging.getLogger(__name__)

POLL_S = 0.5
LOAD_WAIT_S = 90
# The fault may have been a replica's or a volume's, and not the files'.
RETRY_S = 30


class Reloader:
    def __init__(self, path: Path, backends: Mapping[Service, Replicas]) -> None:
        self._source, self._backends = PlantSource(path), backends
        self.plant = self._source.read()
        self.error = ""
        """Why the newest files are not in service."""
        self._retired: set[LoadedProfile] = set()
        self._require()

    async def until_served(self) -> None:
        """Waits for a replica of each service in use. Raises if one refuses a bundle."""
        while True:  # anew each time, since the configuration may change meanwhile
            profiles = self.plant.profiles.values()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_S):
                    for service in services_used_by(profiles):
                        await self._backends[service].until_held(service.supplies(profiles))
                    return

    def retain(self, in_use: Iterable[LoadedProfile]) -> None:
        """Lets replicas drop the earlier profiles that no stream uses any longer."""
        if self._retired and (kept := self._retired.intersection(in_use)) != self._retired:
            self._retired = kept
            self._require()

    async def follow(self, on_change: Callable[[], None]) -> None:
        """Files are read in a thread, so a volume that hangs holds up no decision."""
        source, tried_s = self._source, time.monotonic()
        earlier = source.marks_read
        while True:
            await asyncio.sleep(POLL_S)
            marks = await asyncio.to_thread(source.marks_now)
            settled, earlier = marks == earlier, marks
            due = self.error and time.monotonic() - tried_s > RETRY_S
            if settled and (due or marks != source.marks_read):
                try:
                    await self._reload_clients()
                    on_change()
                    await self._reload_profiles()
                    self.error = ""
                    on_change()
                except Exception as error:  # no file may bring down what is serving
                    cause = str(error) if isinstance(error, ConfigError) else repr(error)
                    if cause != self.error:
                        log.error("The earlier configuration stays in service: %s", cause)
                    self.error = cause
                tried_s = time.monotonic()

    async def _reload_clients(self) -> None:
        """Ahead of the rest, so that no broken bundle keeps a client from being shut out."""
        file = await asyncio.to_thread(self._source.read_file)
        self.plant = replace(
            self.plant, clients=file.clients, history=file.history, webhook=file.webhook
        )

    async def _reload_profiles(self) -> None:
        plant, old = await asyncio.to_thread(self._source.read), self.plant.profiles
        for name, profile in plant.profiles.items():
            if name in old and old[name].version == profile.version:
                plant.profiles[name] = old[name]
        changed = [p for name, p in plant.profiles.items() if p is not old.get(name)]
        try:
            self._offer(changed)
            await self._until_loaded(changed)
            self._retired |= set(old.values()).difference(plant.profiles.values())
            self.plant = plant
            self._require()
        finally:
            self._offer([])
        log.info("Serving the new configuration; changed profiles: %s", [p.name for p in changed])

    async def _until_loaded(self, profiles: list[LoadedProfile]) -> None:
        """A service that is down holds up no change that needs nothing new of it."""
        serving = self.plant.profiles.values()
        for service, replicas in self._backends.items():
            if keys := service.supplies(profiles).keys() - service.supplies(serving):
                try:
                    await asyncio.wait_for(replicas.until_held(keys), LOAD_WAIT_S)
                except TimeoutError:
                    raise ConfigError(f"No replica of {service.name} has loaded it.") from None

    def _offer(self, profiles: list[LoadedProfile]) -> None:
        for service, replicas in self._backends.items():
            replicas.offer(service.supplies(profiles))

    def _require(self) -> None:
        profiles = [*self.plant.profiles.values(), *self._retired]
        for service, replicas in self._backends.items():
            replicas.require(service.supplies(profiles))
