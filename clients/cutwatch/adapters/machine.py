"""All that an adapter knows of one machine."""

import asyncio
import math
import random
import time
from collections.abc import Callable
from functools import partial

from cutwatch.adapters.assembler import Assembler
from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.handshakes import Handshakes
from cutwatch.adapters.numbers import Numbers, numbers_of
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import Trouble
from cutwatch.adapters.verdict import Verdict, essence, unjudged, with_reason
from cutwatch.client import AsyncStream
from cutwatch.v1 import decision_pb2 as pb

BEAT_S = 0.5
NOT_REACHED, DISCONNECTED = "the gateway has not answered yet", "the gateway is away"


class Machine:
    def __init__(self, name: str, stale_after_s: float, context_delay_s: float) -> None:
        self.name, self.stale_after_s, self.context_delay_s = name, stale_after_s, context_delay_s
        self.sources: list[BlockInput] = []
        self.tags: list[TagInput] = []
        self.needed_links: list[Trouble] = []
        """Of the connections that bring its signal or its context."""
        self.gateway = Trouble(f"{name}: gateway", NOT_REACHED)
        self.verdict = Verdict()
        self.handshakes = Handshakes(self.verdict)
        self.listeners: list[Callable[[pb.Output], None]] = []
        self.watchers: set[asyncio.Event] = set()
        self.has_stopped = self.tells_every_decision = False
        self._stream: AsyncStream | None = None
        self._assembler: Assembler | None = None
        self._shown: object = None
        self._beat_phase = random.random()  # so that many machines do not write at once

    def add_source(self, source: BlockInput) -> None:
        self.sources.append(source)
        source.on_block = lambda rows, lost: self.send_due()

    def add_tag(self, tag: TagInput, connection: str) -> None:
        self.tags.append(tag)
        self.handshakes.reports_are_taken |= (tag.section, tag.name) == ("commands", "report_taken")
        if tag.is_bit_command:
            tag.on_change = partial(self._obey, tag, connection)

    def _obey(self, command: TagInput, connection: str) -> None:
        named = {tag.name: tag.value for tag in self.tags if tag.section != "channels"}
        if (
            command.value
            and command.name == "tool_replaced"
            and named.get("replaced_tool", "") is None
        ):
            # Taking the tool in use for it could make a worn one look new.
            command.trouble.set("it is passed over, since replaced_tool has no value")
            return
        tool = named.get("replaced_tool") or named.get("tool") or self.verdict.latest.context.tool
        self.handshakes.hear(command, connection, tool)
        self.show_changes()

    @property
    def has_signal(self) -> bool:
        """If not, another client sends it, and we only pass its results on."""
        return bool(self.sources) or any(tag.section == "channels" for tag in self.tags)

    def attach(self, stream: AsyncStream) -> Assembler:
        times = (self.stale_after_s, self.context_delay_s)
        self._assembler = Assembler(stream.opened, self.sources, self.tags, *times)
        self._stream = stream
        return self._assembler

    def detach(self) -> None:
        self._stream = self._assembler = None
        for source in self.sources:
            source.track = None

    def send_due(self) -> None:
        if self._stream and self._assembler:
            for chunk in self._assembler.due_chunks(time.monotonic()):
                self._stream.put(chunk)

    def tick(self) -> None:
        if self._stream and self._stream.is_connected:
            self.gateway.clear()
        elif self._stream:
            self.gateway.set(DISCONNECTED)
        self.send_due()
        self.show_changes()

    def hear(self, output: pb.Output, ended_s: float = 0, hop_s: float = 0) -> None:
        """`ended_s` is when a decision's hop ended, by the monotonic clock."""
        kind = output.WhichOneof("kind")
        if kind == "decision":
            self.verdict.latest, self.verdict.ended_s = output.decision, ended_s
            next_due_s = ended_s + hop_s + self.context_delay_s
            self.verdict.current_until_s = next_due_s + self.stale_after_s
        elif kind == "cut_report" and output.cut_report.final:
            self.handshakes.offer(output.cut_report)
        elif kind in ("alarm", "warning"):
            self.verdict.take_alarm(getattr(output, kind))
        for listener in self.listeners:
            listener(output)
        self.show_changes(surely=kind != "decision" or self.tells_every_decision)

    def show_changes(self, surely: bool = False) -> None:
        if not self.watchers:
            return
        shakes = self.handshakes
        flags = (shakes.has_alarm, shakes.report_ready, shakes.report[0], shakes.tool_replaced_done)
        shown = (essence(self.current()), self._beat(), flags)
        if surely or shown != self._shown:
            self._shown = shown
            for watcher in self.watchers:
                watcher.set()

    def _beat(self) -> int:
        return int(time.monotonic() / BEAT_S + self._beat_phase)

    def numbers(self, show_unarmed: bool = False) -> Numbers:
        return numbers_of(self.current(), self.verdict, self.handshakes, self._beat(), show_unarmed)

    def current(self) -> pb.Decision:
        """Worked out at each use, so that nothing old is written after a stall."""
        now_s, decision = time.monotonic(), self.verdict.latest
        lack = self._lack(now_s)
        if self.has_stopped or now_s > self.verdict.current_until_s:
            decision = unjudged(self.name, *self._cause(lack))
            decision.armed, decision.time_ns = self.verdict.latest.armed, time.time_ns()
        elif lack:
            decision = with_reason(decision, pb.REASON_CODE_NO_SIGNAL, lack)
        if self.handshakes.is_testing and not self.has_stopped:
            decision = with_reason(decision, pb.REASON_CODE_TEST_ALARM, "this is a test alarm")
        return decision

    def _cause(self, lack: str) -> tuple[pb.ReasonCode.ValueType, str]:
        if self.has_stopped:
            return pb.REASON_CODE_ADAPTER_STOPPED, "the adapter has stopped"
        if self.gateway:
            return pb.REASON_CODE_GATEWAY_AWAY, self.gateway.text
        if lack or not self.has_signal:
            return pb.REASON_CODE_NO_SIGNAL, lack or "the machine is not sending"
        return pb.REASON_CODE_LATE, "no decision is current"

    def _lack(self, now_s: float) -> str:
        """What keeps even a new decision from being relied on."""
        for link in self.needed_links:
            if link:
                return str(link)
        if self._assembler and self._assembler.is_silent(now_s):
            return next((str(s.trouble) for s in self.sources if s.trouble), "no samples come")
        for tag in self.tags:
            is_unknown = tag.value is None
            # Without it, a worn tool would pass for one that has not cut yet.
            if (tag.section, tag.name) == ("context", "tool") and (
                is_unknown or -math.inf < self.verdict.ended_s < tag.known_s
            ):
                return "the tool in use is unknown"
            if tag.section == "watchdog" and (
                is_unknown or now_s - tag.changed_s > self.stale_after_s
            ):
                return f"the watchdog at {tag.settings} does not change"
        return ""
