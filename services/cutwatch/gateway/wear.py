"""Finishes queued cut reports with their wear verdict, and warns of what they show."""

import time

from cutwatch.gateway.caller import Caller, add_stages
from cutwatch.gateway.cut_warnings import CutWarnings
from cutwatch.gateway.cuts import INCOMPLETE
from cutwatch.gateway.feeds import WearFeed
from cutwatch.gateway.history import History
from cutwatch.gateway.logbook import Logbook
from cutwatch.gateway.observer import Passage
from cutwatch.gateway.reasons import conclude
from cutwatch.gateway.shadow import Shadow
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.gateway.tools import Tools
from cutwatch.runtime.calls import Call
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import PendingCut

# Live, older cuts go unjudged beyond this, which bounds the samples kept for them.
MAX_PENDING_CUTS = 32
TOO_SHORT = pb.Reason(code=pb.REASON_CODE_CUT_TOO_SHORT, text="the cut is too short to judge wear")
BACKLOG = pb.Reason(code=pb.REASON_CODE_LATE, text="cuts end faster than their wear is judged")


class WearJudge:
    def __init__(
        self,
        feed: WearFeed | None,
        state: SharedState,
        history: History,
        logbook: Logbook,
        tolerances: Tolerances,
        caller: Caller,
        shadow: Shadow | None,
    ) -> None:
        self._feed, self._state, self._history = feed, state, history
        self._logbook, self._caller, self._shadow = logbook, caller, shadow
        self._tools = Tools(logbook.facts, tolerances)
        self._warnings = CutWarnings(logbook.alarms, tolerances)

    async def report_oldest(self, report: pb.CutReport) -> Passage:
        """Fill in `report`. The cut stays in the checkpoint until then, to outlive a break."""
        pending = self._state.now.pending[0]
        passage = Passage(report, time.monotonic_ns(), [])
        report.CopyFrom(pending.report)
        report.ClearField("reasons")
        reasons = list(pending.report.reasons)
        obstacles: list[pb.Reason] = []
        if self._feed:
            obstacles = self._obstacles(self._feed, pending) or await self._judge(
                self._feed, pending, report, passage.calls
            )
            reasons += obstacles + self._tools.worn(report)
        # Read again: the tool may have been replaced meanwhile, even while the stream was away.
        pending = self._state.now.pending.pop(0)
        pending.updates_tool &= report.tool_replaced_time_ns == self._tools.edge_of(
            report.context.tool
        )
        if self._feed and pending.updates_tool and obstacles != [TOO_SHORT]:
            self._tools.record(report, obstacles[0] if obstacles else None)
        report.armed = self._logbook.arming.armed
        conclude(report, reasons)
        self._warnings.weigh(report, pending)
        add_stages(report, passage.calls, passage.started_ns)
        passage.ended_ns = time.monotonic_ns()
        return passage

    def _obstacles(self, feed: WearFeed, pending: PendingCut) -> list[pb.Reason]:
        start, end = pending.wear_from_hop, pending.report.end_hop
        if pending.HasField("obstacle"):
            return [*self._history.faults(start, end, feed.channels), pending.obstacle]
        if end - start < feed.min_hops:
            return [TOO_SHORT]
        if start < self._history.first_hop:  # the cut began under a profile that kept less
            return [INCOMPLETE]
        if len(self._state.now.pending) > MAX_PENDING_CUTS:
            return [BACKLOG]
        return self._history.faults(start, end, feed.channels)

    async def _judge(
        self, feed: WearFeed, pending: PendingCut, report: pb.CutReport, calls: list[Call]
    ) -> list[pb.Reason]:
        hops = range(pending.wear_from_hop, report.end_hop)
        await self._caller.judge_wear(feed.job(self._history, hops), feed.version, calls)
        await self._caller.finish(*calls)
        if failure := calls[-1].failure:
            return [failure]
        report.wear.CopyFrom(calls[-1].result.verdict)
        if self._shadow:
            self._shadow.compare_cut(hops, report.wear)
        return []
