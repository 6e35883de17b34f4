"""What is known of the wear of one machine's tools."""

from cutwatch.gateway.facts import Facts
from cutwatch.gateway.logbook import tool_key
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.v1 import decision_pb2 as pb

ROUNDING_MM = 1e-6  # wear comes as float32


class Tools:
    def __init__(self, facts: Facts, tolerances: Tolerances) -> None:
        self._facts, self._tolerances = facts, tolerances

    def _state_of(self, tool: str) -> pb.ToolState:
        return self._facts.get(tool_key(tool)).tool

    def edge_of(self, tool: str) -> int:
        return self._state_of(tool).replaced_time_ns

    def record(self, report: pb.CutReport, obstacle: pb.Reason | None) -> None:
        """Without a verdict the old one stands, marked as possibly out of date."""
        tool = report.context.tool
        old = self._state_of(tool)
        verdict = old.verdict if old.HasField("verdict") else None
        state = pb.ToolState(
            tool=tool,
            verdict=verdict if obstacle else report.wear,
            judged_time_ns=old.judged_time_ns if obstacle else report.end_time_ns,
            unjudged=obstacle,
            replaced_time_ns=old.replaced_time_ns,
            limit_mm=self._tolerances.of(report.context).wear_limit_mm,
        )
        self._facts.put(tool_key(tool), tool=state)

    def describe(self, decision: pb.Decision) -> list[pb.Reason]:
        """Give a decision the state of its tool, and return what that means for its status."""
        context, described = decision.context, decision.tool
        described.CopyFrom(state := self._state_of(tool := context.tool))
        described.tool = tool
        described.limit_mm = limit_mm = self._tolerances.of(context).wear_limit_mm
        if state.HasField("verdict"):
            described.age_s = (decision.time_ns - state.judged_time_ns) / 1e9
        reasons = _worn(state.verdict, limit_mm)
        if state.HasField("unjudged"):
            text = f"the tool's last cut got no wear verdict: {state.unjudged.text}"
            code, channel = pb.REASON_CODE_WEAR_NOT_JUDGED, state.unjudged.channel
            reasons.append(pb.Reason(code=code, text=text, channel=channel))
        return reasons

    def worn(self, report: pb.CutReport) -> list[pb.Reason]:
        return _worn(report.wear, self._tolerances.of(report.context).wear_limit_mm)


def _worn(verdict: pb.WearVerdict, limit_mm: float) -> list[pb.Reason]:
    if verdict.vb_mm < limit_mm - ROUNDING_MM:
        return []
    text = f"the tool is worn out, at a flank wear of about {verdict.vb_mm:.2f} mm"
    return [pb.Reason(code=pb.REASON_CODE_TOOL_WORN, text=text)]
