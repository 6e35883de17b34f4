"""What the gateway has said of one machine, and how much of it still holds."""

from cutwatch.v1 import decision_pb2 as pb

REMEMBERED_ALARMS = 2048


def unjudged(machine: str, code: pb.ReasonCode.ValueType, text: str) -> pb.Decision:
    reasons = [pb.Reason(code=code, text=text)]
    return pb.Decision(machine=machine, status=pb.STATUS_CANNOT_JUDGE, reasons=reasons)


def with_reason(decision: pb.Decision, code: pb.ReasonCode.ValueType, text: str) -> pb.Decision:
    """A decision of the adapter's own, which therefore has no stream. The worst reason wins."""
    ours = pb.Decision()
    ours.CopyFrom(decision)
    ours.stream_id, ours.hop = "", 0
    ours.reasons.insert(
        sum(r.code // 100 > code // 100 for r in ours.reasons), pb.Reason(code=code, text=text)
    )
    ours.status = pb.Status.ValueType(ours.reasons[0].code // 100)
    ours.able_to_monitor &= code // 100 != pb.STATUS_CANNOT_JUDGE
    return ours


def essence(decision: pb.Decision) -> tuple[object, ...]:
    """What counts as a change. Scores and times change at every hop."""
    return (
        decision.status,
        [(reason.code, reason.channel) for reason in decision.reasons],
        decision.armed,
        decision.phase,
        [head.label for head in decision.quality.heads],
        decision.tool.judged_time_ns,
        decision.context.SerializeToString(),
    )


class Verdict:
    def __init__(self) -> None:
        self.latest = pb.Decision()
        self.ended_s = self.current_until_s = -float("inf")
        self._revisions: dict[str, int] = {}
        self.open: dict[str, pb.Alarm] = {}
        """Alarms and warnings."""

    def take_alarm(self, alarm: pb.Alarm) -> None:
        """The answer to an acknowledgement may overtake what the stream says."""
        if alarm.revision < self._revisions.get(alarm.alarm_id, 0):
            return
        self._revisions[alarm.alarm_id] = alarm.revision
        if len(self._revisions) > REMEMBERED_ALARMS:
            del self._revisions[next(iter(self._revisions))]
        self.open[alarm.alarm_id] = alarm
        if alarm.state == pb.ALARM_STATE_CLEARED:
            del self.open[alarm.alarm_id]

    def keep_only(self, alarms: list[pb.Alarm]) -> None:
        """Others were cleared while no stream was open to say so."""
        self.open, self._revisions = {}, {}
        for alarm in alarms:
            self.take_alarm(alarm)

    def raised_alarms(self) -> list[str]:
        return [
            alarm_id
            for alarm_id, alarm in self.open.items()
            if alarm.kind == pb.ALARM_KIND_ANOMALY and alarm.state == pb.ALARM_STATE_RAISED
        ]

    def warning_code(self) -> int:
        """Of the newest that is not shelved, and whose cause is still there."""
        warnings = [
            alarm
            for alarm in self.open.values()
            if alarm.kind != pb.ALARM_KIND_ANOMALY and alarm.active and not alarm.shelved_until_ns
        ]
        return max(warnings, key=lambda alarm: alarm.raised_time_ns).reason.code if warnings else 0
