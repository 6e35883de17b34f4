"""All that one gateway knows, and what it does when the configuration or its peers change."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.machines import Machines
from cutwatch.gateway.peers import Peers
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.gateway.reloading import Reloader
from cutwatch.gateway.visits import Visit, Visits
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.replicas import Replicas

log = logging.getLogger(__name__)

UPKEEP_EVERY_S = 0.5
MOVE_WITHIN_S = 8


@dataclass
class Site:
    reloader: Reloader
    backends: Mapping[Service, Replicas]
    peers: Peers
    machines: Machines = field(default_factory=Machines)
    visits: Visits = field(default_factory=Visits)
    pipelines: dict[Visit, Pipeline] = field(default_factory=dict)

    @property
    def plant(self) -> Plant:
        return self.reloader.plant

    def apply_plant(self) -> None:
        """A replay keeps the profile that it began with, so that it has one set of bundles."""
        for visit in self.visits.open:
            try:
                visit.visitor.check(self.plant, visit.use, visit.machine)
            except StreamError as error:
                visit.end(error)
        for visit, pipeline in self.pipelines.items():
            profile = self.plant.profile_of(visit.machine)
            if visit.use != "write" or profile is pipeline.profile:
                continue
            if profile and profile.takes_chunks_of(pipeline.profile):
                pipeline.change_to(profile)
            else:
                log.warning("%s keeps its earlier profile until its stream ends", visit.machine)

    def outdated_streams(self) -> int:
        return sum(
            visit.use == "write" and pipeline.profile is not self.plant.profile_of(visit.machine)
            for visit, pipeline in self.pipelines.copy().items()
        )

    async def keep_up(self) -> None:
        strays: set[str] = set()
        while True:
            await asyncio.sleep(UPKEEP_EVERY_S)
            self.reloader.retain(
                p for line in self.pipelines.values() for p in line.profiles_in_use
            )
            # Only those that were strays last time too: the other gateway may have been quicker
            # than we were to see a third one leave.
            earlier, strays = strays, self._strays()
            await self._hand_over(strays & earlier)

    def _strays(self) -> set[str]:
        """The machines that we know, but another gateway owns."""
        if not self.peers.others:
            return set()
        return {name for name in self.machines.names if self.peers.owner_of(name)}

    async def _hand_over(self, names: set[str]) -> None:
        def moves(visit: Visit) -> bool:
            return visit.machine in names and visit.use != "replay" and not visit.forwarded

        if names:
            await self.visits.suspend(moves, MOVE_WITHIN_S)
            # Else, should a machine come back, what we knew of its tools would count as current.
            self.machines.forget(names - {v.machine for v in self.visits.open if moves(v)})
