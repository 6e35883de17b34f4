"""Typed results. Each keeps its protobuf `message`, which has every field."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from typing import Any, Self

from cutwatch.v1 import decision_pb2 as pb


class Status(Enum):
    OK = pb.STATUS_OK
    WARNING = pb.STATUS_WARNING
    CANNOT_JUDGE = pb.STATUS_CANNOT_JUDGE
    ALARM = pb.STATUS_ALARM

    @classmethod
    def _missing_(cls, value: object) -> Status:
        return cls.CANNOT_JUDGE  # unknown never looks good


class Phase(Enum):
    UNKNOWN = pb.PHASE_UNSPECIFIED
    IDLE = pb.PHASE_IDLE
    ENTERING = pb.PHASE_ENTERING
    CUTTING = pb.PHASE_CUTTING
    LEAVING = pb.PHASE_LEAVING


class Region(Enum):
    NORMAL = pb.REGION_NORMAL
    BOUNDARY = pb.REGION_BOUNDARY
    ANOMALOUS = pb.REGION_ANOMALOUS


class Wear(Enum):
    GREEN = pb.WEAR_GREEN
    YELLOW = pb.WEAR_YELLOW
    RED = pb.WEAR_RED


@cache
def name_of(enum: Any, number: int) -> str:
    """Without its enum's prefix. A newer release may send a number that has no name here."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return str(enum.Name(number)).removeprefix(prefix) if number in enum.values() else str(number)


@dataclass(frozen=True, slots=True)
class Reason:
    code: str
    """Such as "SENSOR_DEAD"."""
    text: str
    channel: str

    @classmethod
    def of(cls, message: pb.Reason) -> Self:
        code = name_of(pb.ReasonCode, message.code)
        return cls(code, message.text, message.channel)


@dataclass(frozen=True, slots=True)
class Quality:
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True, slots=True)
class Anomaly:
    score: float
    region: Region
    channel_scores: dict[str, float]

    @classmethod
    def of(cls, message: pb.AnomalyVerdict) -> Self:
        return cls(message.score, Region(message.region), dict(message.channel_scores))


@dataclass(frozen=True, slots=True)
class ToolWear:
    state: Wear
    vb_mm: float
    probabilities: dict[str, float]

    @classmethod
    def of(cls, message: pb.WearVerdict) -> Self | None:
        if not message.wear:
            return None
        return cls(Wear(message.wear), message.vb_mm, dict(message.probabilities))


def _heads(message: pb.QualityVerdict) -> dict[str, Quality]:
    return {head.name: Quality(head.label, dict(head.probabilities)) for head in message.heads}


def _time(time_ns: int) -> datetime:
    return datetime.fromtimestamp(time_ns / 1e9, UTC)


@dataclass(frozen=True, slots=True)
class Decision:
    machine: str
    hop: int
    time: datetime
    status: Status
    reasons: list[Reason]
    able_to_monitor: bool
    armed: bool
    """False for a display-only machine and a replay: then let no PLC act on it."""
    phase: Phase
    quality: dict[str, Quality]
    """By head. Empty when not judged."""
    anomaly: Anomaly | None
    wear: ToolWear | None
    """Of the tool in use. None until its first cut is judged."""
    message: pb.Decision = field(repr=False)

    @classmethod
    def of(cls, message: pb.Decision) -> Self:
        return cls(
            message.machine,
            message.hop,
            _time(message.time_ns),
            Status(message.status),
            [Reason.of(reason) for reason in message.reasons],
            message.able_to_monitor,
            message.armed,
            Phase(message.phase),
            _heads(message.quality),
            Anomaly.of(message.anomaly) if message.HasField("anomaly") else None,
            ToolWear.of(message.tool.verdict),
            message,
        )


@dataclass(frozen=True, slots=True)
class CutReport:
    machine: str
    cut_id: str
    hops: range
    final: bool
    incomplete: bool
    status: Status
    reasons: list[Reason]
    quality: dict[str, Quality]
    anomaly_score: float | None
    """The mean over the cut."""
    wear: ToolWear | None
    message: pb.CutReport = field(repr=False)

    @classmethod
    def of(cls, message: pb.CutReport) -> Self:
        return cls(
            message.machine,
            message.cut_id,
            range(message.start_hop, message.end_hop),
            message.final,
            message.incomplete,
            Status(message.status),
            [Reason.of(reason) for reason in message.reasons],
            _heads(message.quality),
            message.anomaly.mean_score if message.HasField("anomaly") else None,
            ToolWear.of(message.wear),
            message,
        )


@dataclass(frozen=True, slots=True)
class Notice:
    """An alarm or a warning, as it is after a change."""

    machine: str
    alarm_id: str
    kind: str
    """ANOMALY for an alarm; WEAR, QUALITY or CANNOT_JUDGE for a warning."""
    state: str
    """RAISED, ACKNOWLEDGED, SHELVED or CLEARED."""
    active: bool
    """Its cause is still there."""
    armed: bool
    hop: int
    time: datetime
    reason: Reason
    advice: str
    message: pb.Alarm = field(repr=False)

    @property
    def cleared(self) -> bool:
        return self.message.state == pb.ALARM_STATE_CLEARED

    @classmethod
    def of(cls, message: pb.Alarm) -> Self:
        return cls(
            message.machine,
            message.alarm_id,
            name_of(pb.AlarmKind, message.kind),
            name_of(pb.AlarmState, message.state),
            message.active,
            message.armed,
            message.hop,
            _time(message.time_ns),
            Reason.of(message.reason),
            message.advice,
            message,
        )


class Alarm(Notice):
    """The process is abnormal."""


class MachineWarning(Notice):
    """A tool is near its limit, quality is out of tolerance, or the machine cannot be judged."""


Output = Decision | CutReport | Alarm | MachineWarning


def typed(output: pb.Output) -> Output | None:
    """None for a kind that this version does not know."""
    match output.WhichOneof("kind"):
        case "decision":
            return Decision.of(output.decision)
        case "cut_report":
            return CutReport.of(output.cut_report)
        case "alarm":
            return Alarm.of(output.alarm)
        case "warning":
            return MachineWarning.of(output.warning)
    return None
