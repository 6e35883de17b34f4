"""One machine's tools, alarms and arming, and the record of what is done to them.

A replay has a logbook of its own, which latches nothing and saves nothing.
"""

import asyncio
import time
from collections.abc import Callable, Iterable

from cutwatch.gateway.alarms import ANOMALY, CANNOT_JUDGE, Alarms, as_output, wear_key
from cutwatch.gateway.facts import NOTHING, Facts, Save, is_open
from cutwatch.gateway.observed import Observed
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import floor_pb2 as floor
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.signal_pb2 import MachineEvent
from cutwatch.v1.store_pb2 import Fact

ARMING = "arming"
# A client may hand back a checkpoint from a clock that is ahead, but must not pin a fact for ever.
MAX_AHEAD_NS = 60 * 10**9
MAX_FACT_BYTES = 2**15


def tool_key(tool: str) -> str:
    return f"tool/{tool}"


class Logbook:
    def __init__(
        self, machine: str, save: Save | None = None, store_is_away: Callable[[], bool] = bool
    ) -> None:
        self.facts = Facts(machine, save, self._note_change)
        self.alarms = Alarms(self.facts, latches=bool(save), is_armed=lambda: self.arming.armed)
        self.observed = Observed(self.facts)
        self.unsaid: list[pb.Output] = []
        """Changes of alarms that the stream and the subscribers have yet to get."""
        self.changed = asyncio.Event()
        self._store_is_away = store_is_away
        self._claimed_arming = NOTHING

    def _note_change(self, alarm: pb.Alarm) -> None:
        self.unsaid.append(as_output(alarm))
        self.changed.set()

    def take_unsaid(self) -> list[pb.Output]:
        unsaid, self.unsaid = self.unsaid, []
        return unsaid

    @property
    def arming(self) -> floor.Arming:
        """A client's checkpoint cannot arm a machine. It only stands in while the store is away."""
        known, claimed = self.facts.get(ARMING), self._claimed_arming
        stands_in = claimed.revised_ns > known.revised_ns and self._store_is_away()
        return claimed.arming if stands_in else known.arming

    def checkpoint(self) -> bytes:
        """Serialised messages that follow one another read as one."""
        claimed = [self._claimed_arming] if self._claimed_arming.revised_ns else []
        return self.facts.packed() + Checkpoint(facts=claimed).SerializeToString()

    def resume_from(self, facts: Iterable[Fact]) -> None:
        """Takes in a checkpoint's facts. Then `unsaid` has the alarms that its client lacks."""
        theirs = {}
        for part in facts:
            fact = Fact.FromString(part.SerializeToString())  # a part would keep the whole alive
            if not 0 < fact.revised_ns < time.time_ns() + MAX_AHEAD_NS:
                continue
            if fact.key == ARMING:
                if fact.revised_ns > max(
                    self._claimed_arming.revised_ns, self.facts.get(ARMING).revised_ns
                ):
                    self._claimed_arming = fact
            elif self._is_streams_own(fact):
                theirs[fact.key] = fact
                self.facts.merge(fact, is_stored=False)
        self.unsaid = [
            as_output(fact.alarm)
            for fact in self.facts
            if fact.revised_ns > (their := theirs.get(fact.key, NOTHING)).revised_ns
            and (is_open(fact.alarm) or is_open(their.alarm))
        ]
        self.changed.set()

    def _is_streams_own(self, fact: Fact) -> bool:
        """A client can put anything in a checkpoint."""
        alarm = fact.alarm
        if fact.ByteSize() > MAX_FACT_BYTES or max(alarm.revision, alarm.occurrences) >= 2**31:
            return False
        if fact.HasField("alarm"):
            has_key = fact.key in (ANOMALY, CANNOT_JUDGE) or fact.key.startswith(
                ("wear/", "quality/")
            )
            return has_key and alarm.machine == self.facts.machine
        return fact.HasField("tool") and fact.key == tool_key(fact.tool.tool)

    def take(
        self, event: MachineEvent, by: pb.Signature, time_ns: int, place: str = ""
    ) -> floor.Action:
        """`time_ns` is by the machine's clock. A stream gives its `place`, which may come twice."""
        if event.HasField("sensor_remounted"):
            self.observed.restart()
            channel = event.sensor_remounted.channel
            return self.note(floor.ACTION_KIND_SENSOR_REMOUNTED, channel, by, place=place)
        tool = event.tool_replaced.tool
        old = self.facts.get(tool_key(tool)).tool
        self.facts.put(tool_key(tool), tool=pb.ToolState(tool=tool, replaced_time_ns=time_ns))
        self.alarms.close(wear_key(tool), by)
        detail = f"at a flank wear of {old.verdict.vb_mm:.2f} mm" if old.verdict.wear else ""
        return self.note(floor.ACTION_KIND_TOOL_REPLACED, tool, by, detail, place)

    def set_armed(self, armed: bool, by: pb.Signature, detail: str) -> None:
        if armed != self.arming.armed or self._claimed_arming.revised_ns:
            self._claimed_arming = NOTHING
            self.facts.put(ARMING, arming=floor.Arming(armed=armed, by=by))
            kind = floor.ACTION_KIND_ARMED if armed else floor.ACTION_KIND_DISARMED
            self.note(kind, "", by, detail)

    def note(
        self,
        kind: floor.ActionKind.ValueType,
        subject: str,
        by: pb.Signature,
        detail: str = "",
        place: str = "",
    ) -> floor.Action:
        action = floor.Action(
            action_id=f"{place or by.time_ns}/{kind}/{subject}",
            machine=self.facts.machine,
            kind=kind,
            subject=subject,
            detail=detail,
            by=by,
        )
        self.facts.save(by.time_ns, action=action)
        return action
