"""Follows the open cut from hop to hop, and queues its reports for their wear verdict."""

from collections.abc import Sequence

from cutwatch.gateway.evidence import RESTING
from cutwatch.gateway.feeds import Feeds
from cutwatch.gateway.quality import QualityReader, objections
from cutwatch.gateway.reasons import distinct, status_of
from cutwatch.gateway.state import SharedState
from cutwatch.gateway.tolerances import Tolerances
from cutwatch.gateway.tools import Tools
from cutwatch.runtime.bundles import NOT_CUTTING
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.profile import AlwaysRule
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.signal_pb2 import Context

MAX_REPORT_REASONS = 32
INCOMPLETE = pb.Reason(code=pb.REASON_CODE_CUT_INCOMPLETE, text="part of the cut was not seen")
NO_WINDOW = pb.Reason(
    code=pb.REASON_CODE_CUT_TOO_SHORT, text="the cut holds no whole window that quality could judge"
)
NO_CUTTING = pb.Reason(
    code=pb.REASON_CODE_NO_CUTTING_SEEN, text="the quality model sees no cutting in this cut"
)
ABNORMAL = pb.Reason(
    code=pb.REASON_CODE_CUT_ABNORMAL, text="abnormal vibration hid the signs of wear"
)
SUSPECT = pb.Reason(
    code=pb.REASON_CODE_ANOMALY_SUSPECTED, text="the vibration looks abnormal over the cut"
)


class CutTracker:
    def __init__(
        self,
        profile: LoadedProfile,
        feeds: Feeds,
        state: SharedState,
        quality: QualityReader | None,
        tools: Tools,
        tolerances: Tolerances,
        is_recording: bool,
    ) -> None:
        self._tools, self._tolerances = tools, tolerances
        self._profile, self._feeds, self._state, self._quality = profile, feeds, state, quality
        rule = profile.settings.segmentation
        # Otherwise a stream may start or stop in the middle of a cut.
        self._stream_bounds_cuts = is_recording or isinstance(rule, AlwaysRule)
        cut_s = rule.cut_s if isinstance(rule, AlwaysRule) else None
        self._max_hops = profile.layout.hops(cut_s) if cut_s else None

    @property
    def _is_open(self) -> bool:
        return self._state.now.HasField("cut")

    def take_over(self) -> None:
        """The open cut's quality sums go on under another bundle only if it has their classes."""
        state, classes = self._state.now, self._quality.classes_checksum if self._quality else 0
        if classes != state.quality_classes and self._is_open:
            state.cut.ClearField("quality_sums")
            state.cut.quality_windows = 0
            state.cut.report.incomplete |= bool(classes)
        state.quality_classes = classes

    def follow(self, decision: pb.Decision) -> None:
        """Open, extend or end the cut by a hop's phase."""
        state, hop, phase = self._state.now, decision.hop, decision.phase
        cutting = phase in (pb.PHASE_ENTERING, pb.PHASE_CUTTING)
        if phase == pb.PHASE_IDLE:
            self.close()
        elif cutting and not self._is_open:
            self._open(decision)
        state.phase_lost = phase_lost = phase == pb.PHASE_UNSPECIFIED
        if not self._is_open:
            return
        cut = state.cut
        report = cut.report
        if cutting:
            cut.confirmed |= phase == pb.PHASE_CUTTING
            report.end_hop, report.end_time_ns = hop + 1, decision.time_ns
        if phase_lost:
            report.incomplete, cut.seen_from_hop = True, hop + 1
        if cut.confirmed:
            decision.cut_id = report.cut_id

    def _open(self, decision: pb.Decision) -> None:
        cut, hop = self._state.now.cut, decision.hop
        cut.cut_off = hop == 0 and not self._stream_bounds_cuts
        start_lost = cut.cut_off or self._state.now.phase_lost
        cut.report.CopyFrom(
            pb.CutReport(
                cut_id=f"{decision.machine}/{decision.stream_id}/cut-{hop}",
                machine=decision.machine,
                stream_id=decision.stream_id,
                start_hop=hop,
                start_time_ns=decision.time_ns - self._profile.layout.hop_ms * 10**6,
                context=decision.context,
                tool_replaced_time_ns=self._tools.edge_of(decision.context.tool),
                incomplete=start_lost,
                simulated=decision.simulated,
            )
        )
        cut.reported_hop, cut.seen_from_hop = hop, hop + start_lost

    def holds_window(self, decision: pb.Decision, oldest_hop: int) -> bool:
        """Whether a window that reaches back to `oldest_hop` lies wholly inside the cut."""
        cutting = decision.phase in (pb.PHASE_ENTERING, pb.PHASE_CUTTING)
        return cutting and oldest_hop >= self._state.now.cut.report.start_hop

    def add_quality(self, row: Sequence[float]) -> None:
        cut = self._state.now.cut
        sums = cut.quality_sums
        sums[:] = [a + b for a, b in zip(sums[:], row, strict=True)] if sums else row
        cut.quality_windows += 1

    def tally(self, decision: pb.Decision, reasons: Sequence[pb.Reason]) -> None:
        """Add a hop's verdicts to the cut, then report it if it has reached a set length."""
        if not self._is_open:
            return
        cut = self._state.now.cut
        report = cut.report
        if decision.context.execution in RESTING:
            cut.producing_from_hop = decision.hop + 1
        if decision.HasField("anomaly"):
            _add_anomaly(report.anomaly, decision.anomaly)
            is_anomalous = decision.anomaly.region == pb.REGION_ANOMALOUS
            if is_anomalous and any(reason.code == pb.REASON_CODE_ANOMALY for reason in reasons):
                cut.calm_from_hop = decision.hop + 1
        if serious := [reason for reason in reasons if status_of(reason) > pb.STATUS_WARNING]:
            report.incomplete |= any(reason.code == pb.REASON_CODE_GAP for reason in serious)
            _set_reasons(report, distinct([*report.reasons, *serious])[:MAX_REPORT_REASONS])
        if self._max_hops and report.end_hop - report.start_hop >= self._max_hops:
            self.close()
        elif cut.confirmed and report.end_hop - cut.reported_hop >= self._feeds.block_hops:
            self._queue_report(final=False)
            report.block += 1
            cut.reported_hop = report.end_hop

    def close(self) -> None:
        if self._is_open and self._state.now.cut.confirmed:
            self._queue_report(final=True)
        self._state.now.ClearField("cut")

    def close_with_stream(self) -> None:
        state = self._state.now
        if self._is_open and not self._stream_bounds_cuts:
            state.cut.report.incomplete = state.cut.cut_off = True
            state.cut.seen_from_hop = state.cut.report.end_hop
        self.close()

    def close_for_other_work(self, context: Context) -> None:
        began = self._state.now.cut.report.context
        if (began.tool, began.part) != (context.tool, context.part):
            self.close()

    def close_for_new_tool(self, tool: str) -> None:
        if self._is_open and self._state.now.cut.report.context.tool == tool:
            self.close()

    def _queue_report(self, final: bool) -> None:
        cut = self._state.now.cut
        start = block_start(cut.report, self._feeds.block_hops)
        pending = self._state.now.pending.add(
            report=cut.report, updates_tool=True, wear_from_hop=start
        )
        pending.rested = start < cut.producing_from_hop
        if pending.wear_from_hop < cut.seen_from_hop:
            pending.obstacle.CopyFrom(INCOMPLETE)
            pending.updates_tool = not cut.cut_off
        elif pending.wear_from_hop < cut.calm_from_hop:
            pending.obstacle.CopyFrom(ABNORMAL)  # else a broken tool might pass for green
        report = pending.report
        report.final = final
        if report.incomplete:
            report.reasons.append(INCOMPLETE)
        anomaly = self._profile.anomaly
        if anomaly and report.anomaly.mean_score > anomaly.manifest.recording_score:
            report.reasons.append(SUSPECT)
        if self._quality and not cut.quality_windows:
            report.reasons.append(NO_WINDOW)
        elif self._quality:
            means = [total / cut.quality_windows for total in cut.quality_sums]
            self._quality.describe(report.quality, means, idle=False)
            accepted = self._tolerances.of(report.context).accepted
            report.reasons.extend(objections(report.quality, accepted))
            if any(head.label == NOT_CUTTING for head in report.quality.heads):
                report.reasons.append(NO_CUTTING)


def oldest_needed_hop(state: Checkpoint, feeds: Feeds) -> int:
    """The samples before this will not be read again."""
    needed = [max(0, state.next_hop - feeds.reach_hops)]
    if feeds.wear:
        needed += [cut.wear_from_hop for cut in state.pending if not cut.HasField("obstacle")]
        if state.HasField("cut"):
            start = block_start(state.cut.report, feeds.block_hops)
            needed.append(max(start, state.cut.seen_from_hop))
    return min(needed)


def unfinished_reports(state: Checkpoint) -> list[pb.CutReport]:
    return [cut.report for cut in state.pending] + [state.cut.report] * state.HasField("cut")


def block_start(report: pb.CutReport, block_hops: int) -> int:
    return max(report.start_hop, report.end_hop - block_hops)


def _add_anomaly(summary: pb.AnomalySummary, verdict: pb.AnomalyVerdict) -> None:
    score, region, mean = verdict.score, verdict.region, summary.mean_score
    summary.bundle_version = verdict.bundle_version
    summary.judged_hops = judged = summary.judged_hops + 1
    summary.mean_score = mean + (score - mean) / judged
    if region == pb.REGION_ANOMALOUS:
        summary.anomalous_hops += 1
    elif region == pb.REGION_BOUNDARY:
        summary.unclear_hops += 1
    if score > summary.max_score:
        summary.max_score = score


def _set_reasons(report: pb.CutReport, reasons: list[pb.Reason]) -> None:
    if reasons != list(report.reasons):
        report.ClearField("reasons")
        report.reasons.extend(reasons)
