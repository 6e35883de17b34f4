"""All that one gateway knows, and what it does when the configuration or its peers change."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import grpc

from cutwatch.gateway.errors import StreamError
from cutwatch.gateway.machines import Machines
from cutwatch.gateway.peers import Peers
from cutwatch.gateway.pipeline import Pipeline
from cutwatch.gateway.reloading import Reloader
from cutwatch.gateway.visits import Visit, Visits
from cutwatch.runtime.catalog import Service
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.replicas import Replicas
from cutwatch.store.journal import Journal

log = logging.getLogger(__name__)

UPKEEP_EVERY_S = 0.5
MOVE_WITHIN_S = 8
STORE_PROBLEM = "The store is unavailable. Alarms go on, and events wait on the gateway's disk."
WEBHOOK_PROBLEM = "The webhook does not take alarms; the gateway's log says why."


@dataclass
class Site:
    reloader: Reloader
    backends: Mapping[Service, Replicas]
    peers: Peers
    journal: Journal
    machines: Machines
    visits: Visits = field(default_factory=Visits)
    pipelines: dict[Visit, Pipeline] = field(default_factory=dict)
    webhook_fails: bool = False

    @property
    def plant(self) -> Plant:
        return self.reloader.plant

    def profile_of(self, machine: str) -> LoadedProfile:
        if profile := self.plant.profile_of(machine):
            return profile
        raise StreamError(
            f"Unknown machine {machine}; add it under `machines` in the gateway's configuration.",
            grpc.StatusCode.NOT_FOUND,
        )

    def other_owner_of(self, machine: str) -> str | None:
        """A machine that is about to be handed over is ours until then."""
        known = self.machines.known.get(machine)
        return None if known and known.owner else self.peers.owner_of(machine)

    def is_ours(self, machine: str) -> bool:
        return self.peers.is_member and not self.other_owner_of(machine)

    def problems(self) -> list[str]:
        return [STORE_PROBLEM] * bool(self.journal.error) + [WEBHOOK_PROBLEM] * self.webhook_fails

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

    async def watch_machines(self) -> None:
        """What time alone does: shelves run out, and silence becomes a warning."""
        while True:
            await asyncio.sleep(UPKEEP_EVERY_S)
            now_ns = time.time_ns()
            for name, machine in self.machines.known.items():
                heartbeat, alarms = machine.heartbeat, machine.logbook.alarms
                heartbeat.keep_saved()
                if not (alarms.open or heartbeat.is_quiet):
                    continue
                if not self.is_ours(name):
                    heartbeat.disown()
                    continue
                alarms.expire(now_ns)
                if heartbeat.is_expected and (profile := self.plant.profile_of(name)):
                    heartbeat.warn_if_overdue(profile)
                machine.announce()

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

    async def _hand_over(self, names: set[str]) -> None:
        await self.visits.suspend(
            lambda visit: visit.machine in names and _stays_with_machine(visit), MOVE_WITHIN_S
        )

    def _strays(self) -> set[str]:
        """The machines that have calls here, but that another gateway owns."""
        if not self.peers.others:
            return set()
        names = {visit.machine for visit in self.visits.open if _stays_with_machine(visit)}
        return {name for name in names if self.peers.owner_of(name)}


def _stays_with_machine(visit: Visit) -> bool:
    return visit.use != "replay" and not visit.forwarded
