"""What people do to a machine. Each runs at its owner, and needs no store."""

import grpc

from cutwatch.gateway.errors import StreamError, check_label
from cutwatch.gateway.machine_states import full_state
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.site import Site
from cutwatch.runtime import limits
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import floor_pb2 as floor
from cutwatch.v1.decision_pb2 import ALARM_STATE_RAISED, Alarm, Signature
from cutwatch.v1.signal_pb2 import MachineEvent


def acknowledge(machine: Machine, alarm_id: str, by: Signature) -> Alarm:
    logbook, key = machine.logbook, _key_of(machine, alarm_id)
    alarm = logbook.facts.get(key).alarm
    if alarm.state != ALARM_STATE_RAISED:
        return alarm
    logbook.note(floor.ACTION_KIND_ACKNOWLEDGED, alarm_id, by)
    return logbook.alarms.acknowledge(key, by)


def shelve(machine: Machine, alarm_id: str, seconds: float, by: Signature) -> Alarm:
    if not 0 <= seconds <= limits.MAX_SHELVE_S:
        raise StreamError(f"An alarm can be shelved for 0 to {limits.MAX_SHELVE_S} seconds.")
    logbook, key = machine.logbook, _key_of(machine, alarm_id)
    alarm = logbook.alarms.open.get(key)
    if alarm is None or not (seconds or alarm.shelved_until_ns):
        cause = "is not shelved" if alarm else "is over"
        raise StreamError(f"The alarm {alarm_id} {cause}.", grpc.StatusCode.FAILED_PRECONDITION)
    detail = f"for {seconds / 60:g} min" if seconds else "taken off the shelf"
    logbook.note(floor.ACTION_KIND_SHELVED, alarm_id, by, detail)
    return logbook.alarms.shelve(key, by, seconds)


def _key_of(machine: Machine, alarm_id: str) -> str:
    if key := machine.logbook.alarms.key_of(alarm_id):
        return key
    raise StreamError(f"{machine.name} has no open alarm {alarm_id}.", grpc.StatusCode.NOT_FOUND)


def report_event(
    site: Site, machine: Machine, profile: LoadedProfile, event: MachineEvent, by: Signature
) -> floor.Action:
    if event.HasField("tool_replaced"):
        check_label("tool", event.tool_replaced.tool)
        event.tool_replaced.tool = event.tool_replaced.tool or _tool_in_use(machine)
    elif not event.HasField("sensor_remounted"):
        raise StreamError("The event must be `tool_replaced` or `sensor_remounted`.")
    elif (name := event.sensor_remounted.channel) and not profile.settings.channel(name):
        raise StreamError(f"{machine.name} has no channel {name}.")
    if machine.owner and (pipeline := site.pipelines.get(machine.owner)):
        pipeline.make_way_for(event)
    # By the machine's clock where it is known, so that it falls between the right two cuts.
    heartbeat = machine.heartbeat
    latest, since_ns = heartbeat.latest, round(heartbeat.silent_s * 1e9)
    return machine.logbook.take(event, by, latest.time_ns + since_ns if latest else by.time_ns)


def _tool_in_use(machine: Machine) -> str:
    if latest := machine.heartbeat.latest:
        return latest.context.tool
    if any(fact.tool.tool for fact in machine.logbook.facts):
        text = f"{machine.name} is not sending, so its tool in use is unknown; name the tool."
        raise StreamError(text, grpc.StatusCode.FAILED_PRECONDITION)
    return ""


def set_armed(machine: Machine, profile: LoadedProfile, armed: bool, by: Signature) -> None:
    rate = full_state(machine, profile).observed
    detail = f"false alarms so far: {rate.false_alarms} in {rate.watched_s / 3600:.2f} h"
    if rate.HasField("upper_per_week"):
        detail += f", so at most {rate.upper_per_week:.1f} a week"
    machine.logbook.set_armed(armed, by, detail if armed and profile.anomaly else "")
