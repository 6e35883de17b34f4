"""What people do: look at machines, deal with alarms, read the history, and label it."""

import json
from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime
from typing import Any, Protocol, TypedDict, Unpack

from cutwatch.client.packing import Samples, unpack
from cutwatch.v1 import floor_pb2 as pb
from cutwatch.v1.decision_pb2 import Alarm
from cutwatch.v1.signal_pb2 import MachineEvent, SampleBlock, SensorRemounted, ToolReplaced

PAGE_SIZE = 200

Call = Callable[[str, Any], Awaitable[Any]]
"""From the name of a method of FloorService and its request, to its response."""


class AnyAlarm(Protocol):
    """An `Alarm`, a `MachineWarning`, or the message of either."""

    @property
    def machine(self) -> str: ...
    @property
    def alarm_id(self) -> str: ...


class Choice(TypedDict, total=False):
    machine: str
    part: str
    tool: str
    event_id: str
    since: datetime
    until: datetime
    labelled: bool
    recorded: bool
    limit: int
    """Only the newest so many."""


class Findings(TypedDict, total=False):
    true_fault: bool
    """False for a false alarm, or a cut that was good."""
    vb_mm: float
    ra_um: float
    rz_um: float
    diameter_um: float


class Floor:
    """`user` is the person's name. Results are the messages of floor.proto."""

    def __init__(self, call: Call) -> None:
        self._call = call

    async def states(self) -> list[pb.MachineState]:
        """Every machine at a glance."""
        return list((await self._call("ListMachineStates", pb.ListMachineStatesRequest())).states)

    async def state(self, machine: str) -> pb.MachineState:
        """With its tools, and the rate of false alarms observed so far."""
        request = pb.GetMachineStateRequest(machine=machine)
        response: pb.GetMachineStateResponse = await self._call("GetMachineState", request)
        return response.state

    async def acknowledge(self, alarm: AnyAlarm, user: str, note: str = "") -> Alarm:
        request = pb.AcknowledgeAlarmRequest(
            machine=alarm.machine, alarm_id=alarm.alarm_id, user=user, note=note
        )
        response: pb.AcknowledgeAlarmResponse = await self._call("AcknowledgeAlarm", request)
        return response.alarm

    async def shelve(self, alarm: AnyAlarm, user: str, seconds: float, note: str = "") -> Alarm:
        """0 seconds takes it off the shelf."""
        request = pb.ShelveAlarmRequest(
            machine=alarm.machine, alarm_id=alarm.alarm_id, user=user, note=note, seconds=seconds
        )
        response: pb.ShelveAlarmResponse = await self._call("ShelveAlarm", request)
        return response.alarm

    async def arm(self, machine: str, user: str, note: str = "") -> pb.MachineState:
        return await self._set_armed(
            pb.SetArmedRequest(machine=machine, armed=True, user=user, note=note)
        )

    async def disarm(self, machine: str, user: str, note: str = "") -> pb.MachineState:
        return await self._set_armed(pb.SetArmedRequest(machine=machine, user=user, note=note))

    async def _set_armed(self, request: pb.SetArmedRequest) -> pb.MachineState:
        response: pb.SetArmedResponse = await self._call("SetArmed", request)
        return response.state

    async def tool_replaced(
        self, machine: str, user: str, tool: str = "", note: str = ""
    ) -> pb.Action:
        """By default, the tool in use."""
        return await self._report(
            machine, user, MachineEvent(tool_replaced=ToolReplaced(tool=tool)), note
        )

    async def sensor_remounted(
        self, machine: str, user: str, channel: str = "", note: str = ""
    ) -> pb.Action:
        event = MachineEvent(sensor_remounted=SensorRemounted(channel=channel))
        return await self._report(machine, user, event, note)

    async def _report(self, machine: str, user: str, event: MachineEvent, note: str) -> pb.Action:
        request = pb.ReportEventRequest(machine=machine, event=event, user=user, note=note)
        response: pb.ReportEventResponse = await self._call("ReportEvent", request)
        return response.action

    async def label(
        self, machine: str, event_id: str, user: str, note: str = "", **findings: Unpack[Findings]
    ) -> pb.SetLabelResponse:
        """For an alarm's or a cut's id. It replaces the earlier label, even with none."""
        fields: dict[str, Any] = dict(findings)
        if (is_true := fields.pop("true_fault", None)) is not None:
            fields["finding"] = pb.FINDING_TRUE_FAULT if is_true else pb.FINDING_FALSE_ALARM
        request = pb.SetLabelRequest(
            machine=machine, event_id=event_id, user=user, note=note, label=pb.Label(**fields)
        )
        response: pb.SetLabelResponse = await self._call("SetLabel", request)
        return response

    async def alarms(self, **choice: Unpack[Choice]) -> list[pb.StoredAlarm]:
        """Alarms and warnings, newest first."""
        return await self._list("Alarms", choice)

    async def cuts(self, **choice: Unpack[Choice]) -> list[pb.StoredCut]:
        return await self._list("Cuts", choice)

    async def actions(self, **choice: Unpack[Choice]) -> list[pb.Action]:
        return await self._list("Actions", choice)

    async def _list(self, what: str, choice: Choice) -> list[Any]:
        fields: dict[str, Any] = dict(choice)
        limit = fields.pop("limit", None)
        for bound in {"since", "until"} & fields.keys():
            fields[f"{bound}_ns"] = round(fields.pop(bound).timestamp() * 1e6) * 1000
        chosen = pb.Filter(page_size=min(limit or PAGE_SIZE, PAGE_SIZE), **fields)
        request, items = getattr(pb, f"List{what}Request")(filter=chosen), []
        while True:
            response = await self._call(f"List{what}", request)
            items += getattr(response, what.lower())
            request.filter.page_token = response.next_page_token
            if not response.next_page_token or (limit is not None and len(items) >= limit):
                return items[:limit]

    async def recording(self, machine: str, event_id: str) -> pb.Recording:
        """The signal of an alarm or a cut. `signals_of` turns it into arrays."""
        request = pb.GetRecordingRequest(machine=machine, event_id=event_id)
        response: pb.GetRecordingResponse = await self._call("GetRecording", request)
        return response.recording


def signals_of(recording: pb.Recording) -> dict[str, Samples]:
    """Calibrated, by channel."""
    return columns_by_name(recording.signals_json, recording.blocks)


def columns_by_name(signals_json: str, blocks: Iterable[SampleBlock]) -> dict[str, Samples]:
    channels = json.loads(signals_json)["channels"]
    columns = {
        block.rate_hz: iter(unpack(block.samples, block.channel_count).T) for block in blocks
    }
    return {channel["name"]: next(columns[channel["rate_hz"]]) for channel in channels}
