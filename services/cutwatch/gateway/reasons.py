"""From reasons to a status."""

from collections.abc import Iterable

from cutwatch.v1 import decision_pb2 as pb


def status_of(reason: pb.Reason) -> pb.Status.ValueType:
    return pb.Status.ValueType(reason.code // 100)


def distinct(reasons: Iterable[pb.Reason]) -> list[pb.Reason]:
    """Worst first, each once."""
    unique = {(reason.code, reason.channel or reason.text): reason for reason in reasons}
    return sorted(unique.values(), key=status_of, reverse=True)


def conclude(verdict: pb.Decision | pb.CutReport, reasons: list[pb.Reason]) -> None:
    if reasons:
        verdict.reasons.extend(reasons := distinct(reasons))
    verdict.status = status_of(reasons[0]) if reasons else pb.STATUS_OK
