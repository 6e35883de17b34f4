"""Metrics and traces for one stream."""

from collections.abc import Sequence

from cutwatch.gateway.metrics import Metrics
from cutwatch.gateway.observer import Passage
from cutwatch.gateway.tracing import NO_PARENT, Choice, Tracing, parent_of


class StreamObserver:
    def __init__(
        self, metrics: Metrics, tracing: Tracing | None, profile: str, live: bool, traceparent: str
    ) -> None:
        self._metrics, self._tracing, self.profile = metrics, tracing, profile
        self._mode = "live" if live else "replay"
        # A call lasts for days, so only its first window joins its trace. The rest link to it.
        self._call = self._next_parent = parent_of(traceparent)
        self._chosen: list[Choice] = []

    def before_sending(self, passage: Passage) -> None:
        if self._tracing:
            parent = parent_of(passage.traceparent) if passage.traceparent else self._next_parent
            self._next_parent = NO_PARENT
            if choice := self._tracing.choose(passage, parent):
                self._chosen.append(choice)

    def after_sending(self, passages: Sequence[Passage]) -> None:
        for passage in passages:
            self._metrics.record(passage, self.profile, self._mode)
        while self._tracing and self._chosen:
            self._tracing.write(self._chosen.pop(), self._call)

    def count_shadow(self, kind: str, version: str, outcome: str) -> None:
        labels = {"profile": self.profile, "kind": kind, "version": version, "outcome": outcome}
        self._metrics.shadow.add(1, labels)
