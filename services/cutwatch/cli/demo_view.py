"""The demo's view: a live table in a terminal, and plain lines anywhere else."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rich import box
from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from cutwatch.cli.printing import event_text, status_text, stderr, stdout
from cutwatch.client import CutReport, Decision, Output, Phase

EVENTS_SHOWN = 8
REFRESH_S = 0.2
PLAIN_REFRESH_S = 2
HEADS = {"ra_um": "Ra µm", "diameter_um": "Dia. µm"}
SHORT_LABELS = {"not_cutting": "-", "out_of_range": "outside"}


class CellView:
    def __init__(self, machines: list[str], hop_s: float, quiet: bool) -> None:
        """A quiet view prints only events, on standard error."""
        self._latest: dict[str, Decision | None] = dict.fromkeys(machines)
        self._events: deque[Text] = deque(maxlen=EVENTS_SHOWN)
        self._hop_s, self._quiet = hop_s, quiet
        self.footer = ""
        self._console = stderr if quiet else stdout
        self._is_live = stdout.is_terminal and not quiet

    def add(self, output: Output) -> None:
        if isinstance(output, Decision):
            self._latest[output.machine] = output
        elif not isinstance(output, CutReport) or not self._is_live:
            self._add_event(output.machine, event_text(output, self._hop_s))

    def note(self, machine: str, seconds: float, text: str) -> None:
        self._add_event(machine, Text(f"{seconds:6.1f} s  {text}", "cyan"))

    def _add_event(self, machine: str, text: Text) -> None:
        line = Text.assemble(f" {machine} ", text)
        self._events.append(line)
        if not self._is_live:
            self._console.print(line)

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        drawing = asyncio.create_task(self._draw())
        try:
            yield
        finally:
            drawing.cancel()
            await asyncio.wait([drawing])

    async def _draw(self) -> None:
        if self._is_live:
            stdout.soft_wrap = False
            with Live(console=stdout, auto_refresh=False) as live:
                while True:
                    live.update(
                        Group(self._table(), *self._reasons(), "", *self._events, "", self.footer),
                        refresh=True,
                    )
                    await asyncio.sleep(REFRESH_S)
        await asyncio.sleep(PLAIN_REFRESH_S / 2)
        while not self._quiet:
            stdout.print(self._table(), soft_wrap=False)
            await asyncio.sleep(PLAIN_REFRESH_S)

    def _table(self) -> Table:
        table = Table(title="Cutwatch: simulated lathes", box=box.SIMPLE_HEAD, padding=0)
        widths = {"Machine": 11, "Status": 12, "Phase": 8, **dict.fromkeys(HEADS.values(), 8)}
        for name, width in {**widths, "Anomaly": 7, "Tool VB mm": 12, "ms": 4}.items():
            table.add_column(name, min_width=width, no_wrap=True)
        for machine, decision in self._latest.items():
            table.add_row(machine, *(_cells(decision) if decision else ["starting"]))
        return table

    def _reasons(self) -> list[Text]:
        """A line for each machine, so that the view keeps its height."""
        return [
            Text(f" {machine}  {decision.reasons[0].text}" if decision and decision.reasons else "")
            for machine, decision in self._latest.items()
        ]


def _cells(decision: Decision) -> list[Text | str]:
    judged = decision.quality if decision.phase is Phase.CUTTING else {}
    labels = [judged[head].label if judged else "-" for head in HEADS]
    wear = decision.wear
    return [
        status_text(decision.status),
        decision.phase.name.lower(),
        *(SHORT_LABELS.get(label, label) for label in labels),
        f"{decision.anomaly.score:.2f}" if decision.anomaly else "-",
        f"{wear.state.name.lower()} {wear.vb_mm:.3f}" if wear else "not known",
        f"{decision.message.total_us / 1000:.1f}",
    ]
