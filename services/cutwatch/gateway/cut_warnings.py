"""The two warnings that follow from a cut's report: on wear, and on quality."""

from cutwatch.gateway.alarms import Alarms, wear_key
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.gateway.tools import ROUNDING_MM
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import PendingCut

# Below this share of its limit, a tool that was warned of has had a new edge, unreported.
RENEWED_SHARE = 0.5
WEAR_ADVICE = "Look at the edge, and plan its change. Then report the tool as replaced."
QUALITY_ADVICE = "Measure the part. Then check the tool's edge, the feed and the clamping."


class CutWarnings:
    def __init__(self, alarms: Alarms, tolerances: Tolerances) -> None:
        self._alarms, self._tolerances = alarms, tolerances

    def weigh(self, report: pb.CutReport, cut: PendingCut) -> None:
        if cut.rested:
            return
        if cut.updates_tool and report.HasField("wear"):
            self._weigh_wear(report)
        # An alarm has said enough about its cut.
        if report.HasField("quality") and report.status != pb.STATUS_ALARM:
            self._weigh_quality(report)

    def _weigh_wear(self, report: pb.CutReport) -> None:
        tool, vb_mm = report.context.tool, report.wear.vb_mm
        _, limit_mm, warning_mm = self._tolerances.of(report.context)
        if vb_mm >= warning_mm - ROUNDING_MM:
            is_past = vb_mm >= limit_mm - ROUNDING_MM
            reason = pb.Reason(
                code=pb.REASON_CODE_TOOL_WORN if is_past else pb.REASON_CODE_TOOL_NEAR_LIMIT,
                text=f"{f'tool {tool}' if tool else 'the tool'} has a flank wear of about "
                f"{vb_mm:.2f} mm, and its limit is {limit_mm:g} mm",
            )
            self._alarms.sound(wear_key(tool), pb.ALARM_KIND_WEAR, report, reason, WEAR_ADVICE)
        elif warning := self._alarms.open.get(wear_key(tool)):
            # By the limit that it was warned under, since another operation's may be far higher.
            warned_limit_mm = self._tolerances.of(warning.context).wear_limit_mm
            if vb_mm < RENEWED_SHARE * warned_limit_mm:
                self._alarms.calm(wear_key(tool), report)

    def _weigh_quality(self, report: pb.CutReport) -> None:
        key = f"quality/{report.context.operation}/{report.context.tool}"
        code = pb.REASON_CODE_QUALITY_NOT_ACCEPTED
        if texts := [reason.text for reason in report.reasons if reason.code == code]:
            reason = pb.Reason(code=code, text="; ".join(texts))
            self._alarms.sound(key, pb.ALARM_KIND_QUALITY, report, reason, QUALITY_ADVICE)
        elif all(reason.code != pb.REASON_CODE_NO_CUTTING_SEEN for reason in report.reasons):
            self._alarms.calm(key, report)
