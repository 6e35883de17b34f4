"""From reasons to a status."""

from collections.abc import Iterable

from cutwatch.v1 import decision_pb2 as pb


def status_of(reason: pb.Reason) -> pb.Status.ValueType:
    return pb.Status.ValueType(reason.code // 100)


def distinct(reasons: Iterable[pb.Reason]) -> list[pb.Reason]:
    """Worst first, each once."""
    unique = {(reason.code, reason.channel or reason.text): reason for reason in reasons}
    return sorted(unique.values(), key=status_of, reverse=True)


def conclude(verdict: pb.Decision | pb.CutReport, reasons: Iterable[pb.Reason]) -> None:
    verdict.reasons.extend(distinct(reasons))
    verdict.status = status_of(verdict.reasons[0]) if verdict.reasons else pb.STATUS_OK
