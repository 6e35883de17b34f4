"""What a pipeline tells telemetry. This module imports no telemetry, so offline use needs none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cutwatch.runtime.calls import Call
from cutwatch.v1 import decision_pb2 as pb


@dataclass(slots=True)
class Passage:
    """One window's or cut's way through the services, on the monotonic clock."""

    verdict: pb.Decision | pb.CutReport
    started_ns: int
    calls: list[Call]
    ended_ns: int = 0
    traceparent: str = ""
    late: bool = False


class Observer(Protocol):
    profile: str
    """The name that it reports under."""

    def before_sending(self, passage: Passage) -> None:
        """May give the verdict a trace id."""

    def after_sending(self, passages: Sequence[Passage]) -> None:
        """The costly part, which no decision waits for."""

    def count_shadow(self, kind: str, version: str, outcome: str) -> None: ...


class NoObserver:
    profile = ""

    def before_sending(self, passage: Passage) -> None:
        pass

    def after_sending(self, passages: Sequence[Passage]) -> None:
        pass

    def count_shadow(self, kind: str, version: str, outcome: str) -> None:
        pass
