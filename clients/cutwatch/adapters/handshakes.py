"""What a PLC asks for, and what waits for its answer."""

import asyncio
from collections import deque
from dataclasses import dataclass

from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.verdict import Verdict
from cutwatch.v1.decision_pb2 import CutReport

MAX_WAITING_REPORTS = 64
MAX_ORDERS = 64


@dataclass(frozen=True)
class Order:
    """For the gateway: an acknowledgement, or else a replaced tool."""

    user: str
    alarm_id: str = ""
    tool: str = ""


class Handshakes:
    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict
        self._levels: dict[TagInput, bool] = {}
        self.orders: list[Order] = []
        self.has_orders = asyncio.Event()
        self.is_testing = self.tool_replaced_done = self.reports_are_taken = False
        self._waiting: deque[tuple[int, CutReport]] = deque()
        self._latest = (0, CutReport())
        self.reports_lost = 0

    def hear(self, command: TagInput, user: str, replaced_tool: str) -> None:
        """Only a rise is a command, so that a bit which is stuck does nothing."""
        if command.value is None:
            return
        was_ready, has_risen = (
            self.report_ready,
            command.value and self._levels.get(command) is False,
        )
        self._levels[command] = command.value
        self.tool_replaced_done &= self._is_up("tool_replaced")
        if not has_risen:
            return
        if command.name == "acknowledge":
            self.is_testing = False
            for alarm_id in self._unacknowledged():
                self._order(Order(user, alarm_id))
        elif command.name == "tool_replaced":
            self._order(Order(user, tool=replaced_tool))
        elif command.name == "test_alarm":
            self.is_testing = True
        elif was_ready:
            self._waiting.popleft()

    def _order(self, order: Order) -> None:
        if order not in self.orders and len(self.orders) < MAX_ORDERS:
            self.orders.append(order)
            self.has_orders.set()

    def finish(self, order: Order, is_done: bool) -> None:
        self.orders.remove(order)
        self.tool_replaced_done |= is_done and not order.alarm_id and self._is_up("tool_replaced")

    def _is_up(self, name: str) -> bool:
        return any(level for tag, level in self._levels.items() if tag.name == name)

    def _unacknowledged(self) -> list[str]:
        """An acknowledgement counts at once, or a gateway that is away would hold the machine."""
        ordered = [order.alarm_id for order in self.orders]
        return [alarm_id for alarm_id in self._verdict.raised_alarms() if alarm_id not in ordered]

    @property
    def has_alarm(self) -> bool:
        return bool(self._unacknowledged())

    def offer(self, report: CutReport) -> None:
        self._latest = (self._latest[0] + 1, report)
        if self.reports_are_taken and report.armed:
            self._waiting.append(self._latest)
        if len(self._waiting) > MAX_WAITING_REPORTS:
            del self._waiting[1]  # the PLC may be reading the first
            self.reports_lost += 1

    @property
    def report(self) -> tuple[int, CutReport]:
        return self._waiting[0] if self._waiting else self._latest

    @property
    def report_ready(self) -> bool:
        return bool(self._waiting) and not self._is_up("report_taken")
