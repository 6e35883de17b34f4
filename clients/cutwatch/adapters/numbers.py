"""A machine's results as plain numbers. docs/plc.md explains them."""

import time
from functools import lru_cache

from cutwatch.adapters.handshakes import Handshakes
from cutwatch.adapters.verdict import Verdict, unjudged
from cutwatch.v1 import decision_pb2 as pb

FLAG, SMALL, WORD, LONG, TEXT = 1, 127, 2**15 - 1, 2**31 - 1, 0
# With the highest value of each, in the order of the register map.
OUTPUTS = {
    "heartbeat": WORD,
    "status": SMALL,
    "reason": WORD,
    "able_to_monitor": FLAG,
    "armed": FLAG,
    "alarm": FLAG,
    "warning": WORD,
    "cutting": FLAG,
    "anomaly_percent": SMALL,
    "wear": SMALL,
    "vb_um": WORD,
    "ra_class": SMALL,
    "rz_class": SMALL,
    "diameter_class": SMALL,
    "tool_replaced_done": FLAG,
    "report_ready": FLAG,
    "report_number": WORD,
    "report_status": SMALL,
    "report_reason": WORD,
    "report_wear": SMALL,
    "report_vb_um": WORD,
    "report_ra_class": SMALL,
    "report_rz_class": SMALL,
    "report_diameter_class": SMALL,
    "report_age_s": WORD,
    "reports_lost": WORD,
    "report_part_number": LONG,
    "report_part": TEXT,
    "reason_text": TEXT,
}
# They vouch for the others, so where writes are not atomic they come last.
WRITTEN_LAST = ("alarm", "report_ready", "heartbeat")
CUTTING = (pb.PHASE_CUTTING, pb.PHASE_LEAVING)
OUT_OF_RANGE = 99

Numbers = dict[str, int | str]


def numbers_of(
    decision: pb.Decision, verdict: Verdict, handshakes: Handshakes, beat: int, show_unarmed: bool
) -> Numbers:
    is_shown = decision.armed or show_unarmed
    is_forced = any(reason.code == pb.REASON_CODE_TEST_ALARM for reason in decision.reasons)
    if not is_shown:
        decision = _withheld(decision, is_forced)
    reason = decision.reasons[0] if decision.reasons else pb.Reason()
    number, report = handshakes.report
    if not (show_unarmed or (is_shown and report.armed)):
        number, report = 0, pb.CutReport()
    return {
        "heartbeat": beat % (WORD + 1),
        "status": decision.status,
        "reason": reason.code,
        "reason_text": reason.text,
        "able_to_monitor": decision.able_to_monitor,
        "armed": decision.armed,
        "alarm": is_forced or (is_shown and handshakes.has_alarm),
        "warning": verdict.warning_code() if is_shown else 0,
        "cutting": decision.phase in CUTTING,
        "anomaly_percent": round(100 * decision.anomaly.score),
        **_grades("", decision.tool.verdict, decision.quality),
        "tool_replaced_done": handshakes.tool_replaced_done,
        "report_ready": is_shown and handshakes.report_ready,
        "reports_lost": handshakes.reports_lost % (WORD + 1),
        **_report(number, report),
    }


def _withheld(decision: pb.Decision, is_forced: bool) -> pb.Decision:
    """Only what the adapter itself has to say."""
    if is_forced:
        return pb.Decision(status=pb.STATUS_ALARM, reasons=decision.reasons[:1])
    if not (decision.stream_id or decision.samples):
        return decision
    return unjudged("", pb.REASON_CODE_DISPLAY_ONLY, "the machine is display-only")


def _report(number: int, report: pb.CutReport) -> Numbers:
    part, age_s = report.context.part, (time.time_ns() - report.end_time_ns) // 10**9
    is_number = part.isascii() and part.isdecimal() and int(part) <= LONG
    return {
        "report_number": number and 1 + (number - 1) % WORD,
        "report_status": report.status,
        "report_reason": report.reasons[0].code if report.reasons else 0,
        **_grades("report_", report.wear, report.quality),
        "report_age_s": number and min(max(0, age_s), WORD),
        "report_part_number": int(part) if is_number else 0,
        "report_part": part,
    }


def _grades(prefix: str, wear: pb.WearVerdict, quality: pb.QualityVerdict) -> Numbers:
    classes = {
        h.name: _class_number(h.label, tuple(sorted(h.probabilities))) for h in quality.heads
    }
    return {
        f"{prefix}wear": wear.wear,
        f"{prefix}vb_um": min(max(0, round(1000 * wear.vb_mm)), WORD),
        **{
            f"{prefix}{name}_class": classes.get(f"{name}_um", 0)
            for name in ("ra", "rz", "diameter")
        },
    }


@lru_cache(maxsize=1024)
def _class_number(label: str, labels: tuple[str, ...]) -> int:
    """From 1 for the lowest range."""
    if ".." not in label:
        return OUT_OF_RANGE if label == "out_of_range" else 0
    lows = [float(each.partition("..")[0]) for each in labels if ".." in each]
    return sum(low <= float(label.partition("..")[0]) for low in lows)
