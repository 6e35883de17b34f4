"""What is known of machines now, for people."""

import time
from collections.abc import Iterator

from cutwatch.gateway import budget
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.opening import profile_channels
from cutwatch.gateway.site import Site
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1.decision_pb2 import STATUS_CANNOT_JUDGE
from cutwatch.v1.floor_pb2 import MachineState

STALE_S, STALE_HOPS = 3, 2
LISTED_FOR_S = 3600
PATTERN_SIGNS = set("*?[")


def listed_names(site: Site) -> Iterator[str]:
    """Of a family such as `mill-*`, those that are in use or need someone."""
    named = {name for name in site.plant.machines if not PATTERN_SIGNS.intersection(name)}
    yield from named
    since_ns = time.time_ns() - LISTED_FOR_S * 10**9
    for name, machine in site.machines.known.items():
        logbook, is_recent = machine.logbook, machine.heartbeat.saved.revised_ns > since_ns
        if name not in named and (
            machine.owner or is_recent or logbook.alarms.open or logbook.arming.armed
        ):
            yield name


def brief_state(machine: Machine, profile: LoadedProfile) -> MachineState:
    heartbeat, logbook = machine.heartbeat, machine.logbook
    is_current = heartbeat.silent_s < STALE_S + STALE_HOPS * profile.layout.hop_s
    latest = heartbeat.latest if machine.owner and is_current else None
    return MachineState(
        machine=machine.name,
        profile=profile.name,
        latest=heartbeat.latest,
        silent_s=heartbeat.silent_s if heartbeat.latest else 0,
        stale=latest is None,
        status=latest.status if latest else STATUS_CANNOT_JUDGE,
        alarms=logbook.alarms.open.values(),
        arming=logbook.arming,
    )


def full_state(machine: Machine, profile: LoadedProfile) -> MachineState:
    state, logbook = brief_state(machine, profile), machine.logbook
    tools = (fact.tool for fact in logbook.facts if fact.HasField("tool"))
    state.tools.extend(sorted(tools, key=lambda tool: tool.tool))
    state.channels.extend(profile_channels(profile))
    if profile.anomaly:
        allowed = profile.settings.false_alarms_per_week
        state.observed.CopyFrom(logbook.observed.rate(budget.model_of(profile), allowed))
        state.epsilon = profile.anomaly.manifest.epsilon
        state.evidence_needed_s = budget.needed_by(profile)
    return state
