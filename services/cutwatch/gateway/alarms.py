"""The life of alarms and warnings. Each thing that can be wrong has one key, and one open alarm."""

import time
from collections.abc import Callable
from typing import Any

from cutwatch.gateway.facts import Facts, revised
from cutwatch.v1 import decision_pb2 as pb

ANOMALY, CANNOT_JUDGE = "anomaly", "cannot-judge"
# Else one would stay for ever if its stream or its program ended before its cause was seen to go.
ACKNOWLEDGED_FOR_NS = 86_400 * 10**9
ID_WORDS = {
    pb.ALARM_KIND_ANOMALY: "alarm",
    pb.ALARM_KIND_WEAR: "wear",
    pb.ALARM_KIND_QUALITY: "quality",
    pb.ALARM_KIND_CANNOT_JUDGE: "unjudged",
}

Occasion = pb.Decision | pb.CutReport


def wear_key(tool: str) -> str:
    return f"wear/{tool}"


def as_output(alarm: pb.Alarm) -> pb.Output:
    is_alarm = alarm.kind == pb.ALARM_KIND_ANOMALY
    return pb.Output(alarm=alarm) if is_alarm else pb.Output(warning=alarm)


class Alarms:
    def __init__(self, facts: Facts, latches: bool, is_armed: Callable[[], bool]) -> None:
        self._facts, self._latches, self._is_armed = facts, latches, is_armed
        self.open = facts.open_alarms

    def is_active(self, key: str) -> bool:
        return key in self.open and self.open[key].active

    def key_of(self, alarm_id: str) -> str | None:
        """Of the latest under its key, open or not."""
        return next((f.key for f in self._facts if alarm_id and f.alarm.alarm_id == alarm_id), None)

    def sound(
        self, key: str, kind: pb.AlarmKind.ValueType, at: Occasion, reason: pb.Reason, advice: str
    ) -> pb.Alarm | None:
        """The cause is there. Returns the alarm if it was not there before."""
        place = _place_of(at)
        if self.is_active(key) or self._has_seen(key, place):
            return None
        if alarm := self.open.get(key):
            return self._change(key, active=True, occurrences=alarm.occurrences + 1, **place)
        alarm = pb.Alarm(
            alarm_id=f"{at.machine}/{at.stream_id}/{ID_WORDS[kind]}-{place['hop']}",
            state=pb.ALARM_STATE_RAISED,
            machine=at.machine,
            kind=kind,
            reason=reason,
            advice=advice,
            context=at.context,
            revision=1,
            active=True,
            occurrences=1,
            raised_time_ns=place["time_ns"],
            waiting_since_ns=time.time_ns() * self._latches,
            armed=self._is_armed(),
            simulated=at.simulated,
            **place,
        )
        self._facts.put(key, alarm=alarm)
        return alarm

    def calm(self, key: str, at: Occasion) -> None:
        """The cause has gone."""
        if self.is_active(key) and not self._has_seen(key, place := _place_of(at)):
            state = self.open[key].state
            is_over = state == pb.ALARM_STATE_ACKNOWLEDGED or not self._latches
            self._change(
                key, active=False, state=pb.ALARM_STATE_CLEARED if is_over else state, **place
            )

    def acknowledge(self, key: str, by: pb.Signature) -> pb.Alarm:
        state = pb.ALARM_STATE_ACKNOWLEDGED if self.is_active(key) else pb.ALARM_STATE_CLEARED
        return self._change(key, state=state, acknowledged=by)

    def shelve(self, key: str, by: pb.Signature, seconds: float) -> pb.Alarm:
        if not seconds:
            return self._unshelve(key)
        until_ns = by.time_ns + round(seconds * 1e9)
        return self._change(
            key, state=pb.ALARM_STATE_SHELVED, acknowledged=by, shelved_until_ns=until_ns
        )

    def close(self, key: str, by: pb.Signature) -> None:
        """Its cause has been dealt with."""
        if key in self.open:
            self._change(key, state=pb.ALARM_STATE_CLEARED, active=False, acknowledged=by)

    def note_escalated(self, sent: pb.Alarm) -> None:
        key = self.key_of(sent.alarm_id)
        if key and self._facts.get(key).alarm.waiting_since_ns == sent.waiting_since_ns:
            self._change(key, escalated=True)

    def expire(self, now_ns: int) -> None:
        for key, alarm in list(self.open.items()):
            if alarm.state == pb.ALARM_STATE_SHELVED and alarm.shelved_until_ns <= now_ns:
                self._unshelve(key)
            elif (
                alarm.state == pb.ALARM_STATE_ACKNOWLEDGED
                and alarm.kind != pb.ALARM_KIND_WEAR  # a tool is warned of once
                and now_ns - alarm.acknowledged.time_ns > ACKNOWLEDGED_FOR_NS
            ):
                self._change(key, state=pb.ALARM_STATE_CLEARED)

    def _unshelve(self, key: str) -> pb.Alarm:
        if not self.is_active(key):
            return self._change(key, state=pb.ALARM_STATE_CLEARED, shelved_until_ns=0)
        return self._change(
            key,
            state=pb.ALARM_STATE_RAISED,
            acknowledged=None,
            shelved_until_ns=0,
            waiting_since_ns=time.time_ns(),
            escalated=False,
        )

    def _has_seen(self, key: str, place: dict[str, Any]) -> bool:
        """A stream that resumes goes through its last hops again."""
        latest = self._facts.get(key).alarm
        return bool(latest.stream_id == place["stream_id"] and latest.hop >= place["hop"])

    def _change(self, key: str, **changes: Any) -> pb.Alarm:
        alarm = revised(self._facts.get(key).alarm, armed=self._is_armed(), **changes)
        self._facts.put(key, alarm=alarm)
        return alarm


def _place_of(at: Occasion) -> dict[str, Any]:
    if isinstance(at, pb.Decision):
        return {"stream_id": at.stream_id, "hop": at.hop, "time_ns": at.time_ns}
    return {"stream_id": at.stream_id, "hop": at.end_hop - 1, "time_ns": at.end_time_ns}
