"""Puts a changed configuration or bundle into service, once every replica has loaded it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from cutwatch.runtime.bundles import BUNDLE_FILES, Bundle, read_bundle
from cutwatch.runtime.catalog import Service, services_used_by
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.plant import Plant, read_plant
from cutwatch.runtime.replicas import Replicas
from cutwatch.runtime.settings import ConfigError

log = logging.getLogger(__name__)

POLL_S = 0.5
LOAD_WAIT_S = 90
# The fault may have been a replica's or a volume's, and not the files'.
RETRY_S = 30

Marks = dict[Path, tuple[int, ...] | None]


class PlantSource:
    """Reads the configuration, and knows whether any file behind the last attempt has changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.marks_read: Marks = {}

    def read(self) -> Plant:
        self.marks_read = marks = _marks([self._path])

        def read_marked(folder: Path) -> Bundle[Any]:
            marks.update(_marks(folder / name for name in BUNDLE_FILES))
            return read_bundle(folder)

        return read_plant(self._path, read_marked)

    def marks_now(self) -> Marks:
        return _marks(self.marks_read)


def _marks(files: Iterable[Path]) -> Marks:
    def mark(file: Path) -> tuple[int, ...] | None:
        try:
            facts = file.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    return {file: mark(file) for file in files}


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
        for service, replicas in self._backends.items():
            profiles = self.plant.profiles.values()
            if service in services_used_by(profiles):
                await replicas.until_held(service.supplies(profiles))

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
                    await self._reload()
                    self.error = ""
                    on_change()
                except Exception as error:  # no file may bring down what is serving
                    cause = str(error) if isinstance(error, ConfigError) else repr(error)
                    if cause != self.error:
                        log.error("The earlier configuration stays in service: %s", cause)
                    self.error = cause
                tried_s = time.monotonic()

    async def _reload(self) -> None:
        plant, old = await asyncio.to_thread(self._source.read), self.plant.profiles
        for name, profile in plant.profiles.items():
            if name in old and old[name].version == profile.version:
                plant.profiles[name] = old[name]
        if changed := [p for name, p in plant.profiles.items() if p is not old.get(name)]:
            await self._load(changed)
        self._retired |= set(old.values()).difference(plant.profiles.values())
        self.plant = plant
        self._require()
        log.info("Serving the new configuration; changed profiles: %s", [p.name for p in changed])

    async def _load(self, profiles: list[LoadedProfile]) -> None:
        """A service that is down holds up no change that needs nothing new of it."""
        serving = self.plant.profiles.values()
        try:
            for service, replicas in self._backends.items():
                replicas.offer(service.supplies(profiles))
            async with asyncio.timeout(LOAD_WAIT_S):
                for service, replicas in self._backends.items():
                    if keys := service.supplies(profiles).keys() - service.supplies(serving):
                        await replicas.until_held(keys)
        except BaseException as error:
            self._require()
            if isinstance(error, TimeoutError):
                raise ConfigError(f"{service.name} has no replica that has loaded it.") from None
            raise

    def _require(self) -> None:
        profiles = [*self.plant.profiles.values(), *self._retired]
        for service, replicas in self._backends.items():
            replicas.require(service.supplies(profiles))
