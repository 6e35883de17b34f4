"""The gRPC methods for people."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any

import grpc
import sqlalchemy as sa

from cutwatch.gateway import commands, labelling, machine_states
from cutwatch.gateway.access import Doorman, Visitor
from cutwatch.gateway.errors import StreamError, check_name
from cutwatch.gateway.forwarding import forward_unary
from cutwatch.gateway.machines import Machine
from cutwatch.gateway.site import Site
from cutwatch.runtime import limits
from cutwatch.runtime.rights import Use
from cutwatch.runtime.server import Context
from cutwatch.store import reading, tables
from cutwatch.store.ids import id_of
from cutwatch.v1 import floor_pb2 as pb
from cutwatch.v1.decision_pb2 import Signature

PEER_WAIT_S = 1.5
NO_PEER = "A gateway does not answer, so its machines show as stale."

Handler = Callable[..., Awaitable[Any]]


def at_owner(use: Use) -> Callable[[Handler], Handler]:
    """Runs a method where its machine is. One that does more than read also gets a signature."""

    def decorate(handle: Handler) -> Handler:
        @wraps(handle)
        async def method(self: FloorServicer, request: Any, context: Context) -> Any:
            site = self.site
            async with self.doorman.admitted(context, site.plant) as visitor:
                check_name("machine's name", request.machine)
                visitor.check(site.plant, use, request.machine)
                site.profile_of(request.machine)
                if not visitor.is_passed_on and (owner := site.other_owner_of(request.machine)):
                    channel = site.peers.dial(owner)
                    return await forward_unary(channel, handle.__name__, request, visitor)
                machine = site.machines.get(request.machine)
                if use == "read":
                    return await handle(self, request, machine)
                response = await handle(self, request, machine, _signature(request, visitor))
                machine.announce()
                await site.journal.save()
                return response

        return method

    return decorate


def _signature(request: Any, visitor: Visitor) -> Signature:
    check_name("user's name", request.user.strip())
    if len(request.note) > limits.MAX_NOTE_CHARS:
        raise StreamError(f"The note is longer than {limits.MAX_NOTE_CHARS} characters.")
    user, now_ns = request.user.strip(), time.time_ns()
    return Signature(user=user, client=visitor.name, time_ns=now_ns, note=request.note)


class FloorServicer:
    def __init__(self, site: Site, doorman: Doorman) -> None:
        self.site, self.doorman = site, doorman

    async def ListMachineStates(
        self, request: pb.ListMachineStatesRequest, context: Context
    ) -> pb.ListMachineStatesResponse:
        site = self.site
        async with self.doorman.admitted(context, site.plant) as visitor:
            others = [] if visitor.is_passed_on else list(site.peers.others)
            answers = await asyncio.gather(*(self._states_at(peer, visitor) for peer in others))
            states = {state.machine: state for answer in answers for state in answer.states}
            for name in list(machine_states.listed_names(site)):
                is_ours = not site.other_owner_of(name)
                is_wanted = is_ours if visitor.is_passed_on else name not in states
                if is_wanted and (profile := site.plant.profile_of(name)):
                    states[name] = machine_states.brief_state(site.machines.of(name), profile)
            rights = visitor.rights(site.plant)
            problems = [problem for answer in answers for problem in answer.problems]
            return pb.ListMachineStatesResponse(
                states=[states[name] for name in sorted(states) if rights.allow("read", name)],
                problems=sorted({*problems, *site.problems()}),
            )

    async def _states_at(self, peer: str, visitor: Visitor) -> Any:
        channel, request = self.site.peers.dial(peer), pb.ListMachineStatesRequest()
        try:
            return await forward_unary(channel, "ListMachineStates", request, visitor, PEER_WAIT_S)
        except StreamError:
            return pb.ListMachineStatesResponse(problems=[NO_PEER])

    def _state_of(self, machine: Machine) -> pb.MachineState:
        return machine_states.full_state(machine, self.site.profile_of(machine.name))

    @at_owner("read")
    async def GetMachineState(self, _: object, machine: Machine) -> pb.GetMachineStateResponse:
        return pb.GetMachineStateResponse(state=self._state_of(machine))

    @at_owner("operate")
    async def AcknowledgeAlarm(
        self, request: pb.AcknowledgeAlarmRequest, machine: Machine, by: Signature
    ) -> pb.AcknowledgeAlarmResponse:
        return pb.AcknowledgeAlarmResponse(
            alarm=commands.acknowledge(machine, request.alarm_id, by)
        )

    @at_owner("operate")
    async def ShelveAlarm(
        self, request: pb.ShelveAlarmRequest, machine: Machine, by: Signature
    ) -> pb.ShelveAlarmResponse:
        alarm = commands.shelve(machine, request.alarm_id, request.seconds, by)
        return pb.ShelveAlarmResponse(alarm=alarm)

    @at_owner("operate")
    async def ReportEvent(
        self, request: pb.ReportEventRequest, machine: Machine, by: Signature
    ) -> pb.ReportEventResponse:
        profile = self.site.profile_of(machine.name)
        action = commands.report_event(self.site, machine, profile, request.event, by)
        return pb.ReportEventResponse(action=action)

    @at_owner("arm")
    async def SetArmed(
        self, request: pb.SetArmedRequest, machine: Machine, by: Signature
    ) -> pb.SetArmedResponse:
        commands.set_armed(machine, self.site.profile_of(machine.name), request.armed, by)
        return pb.SetArmedResponse(state=self._state_of(machine))

    @at_owner("operate")
    async def SetLabel(
        self, request: pb.SetLabelRequest, machine: Machine, by: Signature
    ) -> pb.SetLabelResponse:
        keeping = self.site.plant.history
        return await labelling.set_label(machine, request.event_id, request.label, by, keeping)

    async def GetRecording(
        self, request: pb.GetRecordingRequest, context: Context
    ) -> pb.GetRecordingResponse:
        """The store comes first, since it also has machines that are no longer configured."""
        async with self.doorman.admitted(context, self.site.plant) as visitor:
            check_name("machine's name", request.machine)
            visitor.check(self.site.plant, "read", request.machine)
            key = (tables.RECORDINGS, request.machine, request.event_id)
            if entry := await self.site.journal.ask(lambda store: reading.one(store, *key)):
                return pb.GetRecordingResponse(recording=entry.recording)
            if recording := await self.site.journal.recent(request.machine, request.event_id):
                return pb.GetRecordingResponse(recording=recording)
            if not visitor.is_passed_on and (owner := self.site.other_owner_of(request.machine)):
                channel = self.site.peers.dial(owner)
                answer: Any = await forward_unary(channel, "GetRecording", request, visitor)
                return pb.GetRecordingResponse(recording=answer.recording)
            raise StreamError(
                f"No signal of {request.event_id} is kept.", grpc.StatusCode.NOT_FOUND
            )

    async def ListAlarms(
        self, request: pb.ListAlarmsRequest, context: Context
    ) -> pb.ListAlarmsResponse:
        found, token = await self._page(tables.ALARMS, request.filter, context)
        alarms = [
            pb.StoredAlarm(alarm=f.entry.alarm, label=f.label, recorded=f.recorded) for f in found
        ]
        return pb.ListAlarmsResponse(alarms=alarms, next_page_token=token)

    async def ListCuts(self, request: pb.ListCutsRequest, context: Context) -> pb.ListCutsResponse:
        found, token = await self._page(tables.CUTS, request.filter, context)
        cuts = [
            pb.StoredCut(
                event_id=id_of(f.entry),
                report=f.entry.cut,
                label=f.label,
                recorded=f.recorded,
            )
            for f in found
        ]
        return pb.ListCutsResponse(cuts=cuts, next_page_token=token)

    async def ListActions(
        self, request: pb.ListActionsRequest, context: Context
    ) -> pb.ListActionsResponse:
        found, token = await self._page(tables.ACTIONS, request.filter, context)
        return pb.ListActionsResponse(
            actions=[f.entry.action for f in found], next_page_token=token
        )

    async def _page(
        self, table: sa.Table, chosen: pb.Filter, context: Context
    ) -> tuple[list[reading.Found], str]:
        plant = self.site.plant
        async with self.doorman.admitted(context, plant) as visitor:
            if chosen.machine:
                visitor.check(plant, "read", chosen.machine)
            rights = visitor.rights(plant)
            sees_all = chosen.machine or "*" in rights.names_for("read")
            may_read = None if sees_all else partial(rights.allow, "read")
            return await self.site.journal.ask(
                lambda store: reading.page(store, table, chosen, may_read)
            )
