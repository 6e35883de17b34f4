"""A machine's results as JSON messages."""

import json
import time
from collections import deque
from collections.abc import Iterable
from typing import Literal

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from cutwatch.adapters.port import Port
from cutwatch.adapters.verdict import essence
from cutwatch.v1.decision_pb2 import Output

MAX_WAITING = 10_000
REPEAT_S = 5


def as_json(message: Message) -> str:
    content = MessageToDict(message, always_print_fields_with_no_presence=True)
    return json.dumps(content, separators=(",", ":"))


class Mailbox:
    """Alarms, warnings and cut reports wait in it while their connection is down."""

    def __init__(self, port: Port, decisions: Literal["all", "changes", "none"]) -> None:
        self._port, self._decisions = port, decisions
        self._waiting: deque[Output] = deque()
        self._sent: object = None
        self._sent_s = 0.0
        port.machine.listeners.append(self._hear)
        port.machine.tells_every_decision |= decisions == "all"

    def _hear(self, output: Output) -> None:
        if self._decisions == "all" or not output.HasField("decision"):
            self._waiting.append(output)
        if len(self._waiting) > MAX_WAITING:
            self._waiting.popleft()
            self._port.output.set(f"over {MAX_WAITING} messages wait, so the oldest are dropped")

    def due(self) -> list[Output]:
        """They stay due until they are `sent`. A decision is not kept, but made anew."""
        decision = self._port.machine.current()
        is_new = essence(decision) != self._sent or time.monotonic() - self._sent_s > REPEAT_S
        if self._decisions != "all":
            is_due = is_new and self._decisions == "changes"
            return [Output(decision=decision)] * is_due + list(self._waiting)
        # The gateway's own are all waiting. One that is old must not have the last word.
        if decision.stream_id or not (is_new or any(map(_is_judged, self._waiting))):
            return list(self._waiting)
        return [*self._waiting, Output(decision=decision)]

    def sent(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if was_waiting := bool(self._waiting) and self._waiting[0] is output:
                self._waiting.popleft()
            if _is_judged(output) or not was_waiting:
                self._sent, self._sent_s = essence(output.decision), time.monotonic()


def _is_judged(output: Output) -> bool:
    return output.decision.able_to_monitor
