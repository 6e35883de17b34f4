"""From hops to the two alarms that need lasting evidence: an anomaly, and being unable to judge."""

import numpy as np

from cutwatch.gateway import budget
from cutwatch.gateway.alarms import ANOMALY, CANNOT_JUDGE
from cutwatch.gateway.history import History
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.reasons import status_of
from cutwatch.gateway.state import SharedState
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import signal_pb2

CALM_S = 3
MIN_SPECTRUM_SAMPLES = 32
RESTING = (
    signal_pb2.EXECUTION_STATE_FEED_HOLD,
    signal_pb2.EXECUTION_STATE_SETUP,
    signal_pb2.EXECUTION_STATE_STOPPED,
    signal_pb2.EXECUTION_STATE_OFF,
)
OF_SERVICES = (
    pb.REASON_CODE_LATE,
    pb.REASON_CODE_SERVICE_UNAVAILABLE,
    pb.REASON_CODE_SERVICE_FAILED,
)
UNACKNOWLEDGED = pb.Reason(
    code=pb.REASON_CODE_ALARM_UNACKNOWLEDGED, text="an earlier alarm is not yet acknowledged"
)
SHELVED = pb.Reason(
    code=pb.REASON_CODE_ALARM_SHELVED, text="abnormal signal, under a shelved alarm"
)
ANOMALY_ADVICE = (
    "Check the tool for a chipped or broken edge, the cut for chatter or packed chips, and the "
    "clamping. If all is well, check how the sensor of {channel} is mounted."
)
SENSOR_ADVICE = "Check the sensor of {channel}: its cable, its supply and its range."
SERVICE_ADVICE = "Run `cutwatch check`, and see whether the services are up and have enough CPU."
BLIND_ADVICE = {
    pb.REASON_CODE_GAP: "Check the data acquisition, its adapter and the network.",
    pb.REASON_CODE_NO_MODEL: "Train a bundle, and name it in the machine's profile.",
    pb.REASON_CODE_NO_CUTTING_FLAG: "Have the adapter send the control's cutting flag.",
}


class Evidence:
    def __init__(
        self, profile: LoadedProfile, state: SharedState, history: History, logbook: Logbook
    ) -> None:
        self._layout, self._state, self._history = profile.layout, state, history
        self._alarms, self._observed = logbook.alarms, logbook.observed
        self._needed_s = budget.needed_by(profile)
        self._calm_hops = self._layout.hops(CALM_S)
        self._blind_hops = self._layout.hops(profile.settings.cannot_judge_after_s)

    def weigh_anomaly(
        self, decision: pb.Decision, scores: dict[str, float], score: float, trusted: bool
    ) -> pb.Alarm | None:
        """Returns the alarm if its cause has just come."""
        evidence, hop_s = self._state.now.evidence, self._layout.hop_s
        level_s = min(self._needed_s, max(0, evidence.anomalous_s + (2 * score - 1) * hop_s))
        evidence.anomalous_s = level_s
        self._observed.unsaved_s += hop_s
        if self._alarms.is_active(ANOMALY):
            self._count_calm(decision, trusted and level_s <= self._needed_s / 2 and score < 0.5)
            return None
        if level_s < self._needed_s:
            return None
        evidence.calm_hops = 0
        reason = self._what_was_seen(decision.hop, scores, score)
        evidence.seen.CopyFrom(reason)
        advice = ANOMALY_ADVICE.format(channel=reason.channel)
        if alarm := self._alarms.sound(ANOMALY, pb.ALARM_KIND_ANOMALY, decision, reason, advice):
            self._observed.add(alarms=1)
        return alarm

    def rest(self, decision: pb.Decision) -> None:
        """A hop in which no program runs is no evidence, whatever its sensors say."""
        self._state.now.evidence.anomalous_s = 0
        if self._alarms.is_active(ANOMALY):
            self._count_calm(decision, calm=True)

    def _count_calm(self, decision: pb.Decision, calm: bool) -> None:
        evidence = self._state.now.evidence
        evidence.calm_hops = evidence.calm_hops + 1 if calm else 0
        if evidence.calm_hops >= self._calm_hops:
            self._alarms.calm(ANOMALY, decision)

    def _what_was_seen(self, hop: int, scores: dict[str, float], score: float) -> pb.Reason:
        # A network that reads all axes together gives them one score.
        worst = [name for name, its_score in scores.items() if its_score == max(scores.values())]
        group, column = self._layout.place(worst[0])
        samples = self._history.samples(group, group.start(hop), group.edge(hop + 1))[:, column]
        text = f"abnormal signal, most on {', '.join(worst)} (score {score:.2f}"
        if len(samples) >= MIN_SPECTRUM_SAMPLES:
            peak = 1 + np.abs(np.fft.rfft(samples))[1:].argmax()
            text += f", strongest near {peak * group.rate_hz / len(samples):.0f} Hz"
        return pb.Reason(code=pb.REASON_CODE_ANOMALY, text=f"{text})", channel=worst[0])

    def latched(self, reasons: list[pb.Reason]) -> list[pb.Reason]:
        """A decision's reasons, once what people have done about the alarm is counted."""
        alarm = self._alarms.open.get(ANOMALY)
        if alarm and alarm.state == pb.ALARM_STATE_SHELVED:
            return [SHELVED if r.code == pb.REASON_CODE_ANOMALY else r for r in reasons]
        return [*reasons, UNACKNOWLEDGED] if alarm and not alarm.active else reasons

    def weigh_blindness(self, decision: pb.Decision) -> None:
        evidence = self._state.now.evidence
        cause = None if decision.able_to_monitor else _why_blind(decision)
        if cause is None:
            if evidence.blind_hops:
                evidence.blind_hops -= 1
            else:
                self._alarms.calm(CANNOT_JUDGE, decision)
            return
        evidence.blind_hops = min(self._blind_hops, evidence.blind_hops + 1)
        if evidence.blind_hops == self._blind_hops:
            usual = SENSOR_ADVICE.format(channel=cause.channel) if cause.channel else SERVICE_ADVICE
            advice = BLIND_ADVICE.get(cause.code, usual)
            self._alarms.sound(CANNOT_JUDGE, pb.ALARM_KIND_CANNOT_JUDGE, decision, cause, advice)


def _why_blind(decision: pb.Decision) -> pb.Reason | None:
    """One fault is one alarm, so a wear verdict that an earlier fault has cost does not count."""
    if decision.context.execution in RESTING:
        return None
    for reason in decision.reasons:
        is_aftermath = (
            reason.code == pb.REASON_CODE_WEAR_NOT_JUDGED
            and decision.tool.unjudged.code not in OF_SERVICES
        )
        if status_of(reason) == pb.STATUS_CANNOT_JUDGE and not is_aftermath:
            return reason
    return None
