"""What is known of the wear of one machine's tools."""

from collections.abc import Mapping

from cutwatch.runtime import limits
from cutwatch.v1 import decision_pb2 as pb


class Tools:
    def __init__(self, states: Mapping[str, pb.ToolState] | None = None) -> None:
        self.states = dict(states or {})

    def replace(self, tool: str) -> None:
        self.states.pop(tool, None)

    def record(self, report: pb.CutReport, obstacle: pb.Reason | None) -> None:
        """Without a verdict the old one stands, marked as possibly out of date."""
        tool = report.context.tool
        old = self.states.pop(tool, pb.ToolState())
        verdict = old.verdict if old.HasField("verdict") else None
        self.states[tool] = pb.ToolState(
            tool=tool,
            verdict=verdict if obstacle else report.wear,
            judged_time_ns=old.judged_time_ns if obstacle else report.end_time_ns,
            unjudged=obstacle,
        )
        if len(self.states) > limits.MAX_TOOLS:
            del self.states[next(iter(self.states))]  # the one unused for longest

    def describe(self, decision: pb.Decision) -> list[pb.Reason]:
        """Give a decision the state of its tool, and return what that means for its status."""
        tool = decision.context.tool
        state = self.states.get(tool)
        if state is None:
            decision.tool.tool = tool
            return []
        decision.tool.CopyFrom(state)
        if state.HasField("verdict"):
            decision.tool.age_s = (decision.time_ns - state.judged_time_ns) / 1e9
        reasons = worn(state.verdict)
        if state.HasField("unjudged"):
            text = f"the tool's last cut got no wear verdict: {state.unjudged.text}"
            code, channel = pb.REASON_CODE_WEAR_NOT_JUDGED, state.unjudged.channel
            reasons.append(pb.Reason(code=code, text=text, channel=channel))
        return reasons


def worn(verdict: pb.WearVerdict) -> list[pb.Reason]:
    if verdict.wear != pb.WEAR_RED:
        return []
    text = f"the tool is worn out, at a flank wear of about {verdict.vb_mm:.2f} mm"
    return [pb.Reason(code=pb.REASON_CODE_TOOL_WORN, text=text)]
