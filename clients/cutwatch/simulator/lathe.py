"""A lathe that turns bar after bar, and wears out tool after tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from cutwatch.client.packing import Samples
from cutwatch.simulator.faults import Fault, with_fault
from cutwatch.simulator.passes import PASSES
from cutwatch.simulator.physics import NEW_VB_MM, Cut
from cutwatch.simulator.signals import CHANNELS, RANGE_V, RATE_HZ, Timing, healthy
from cutwatch.v1.signal_pb2 import EXECUTION_STATE_RUNNING, Context

REPLACE_AT_VB_MM = 0.38
PASSES_PER_BAR = 8


@dataclass(frozen=True)
class TurnedPass:
    cut: Cut
    number: int
    """From 1 to 16."""
    bar: int
    tool: int
    tool_cut: int
    """1 for a tool's first pass."""
    vb_after_mm: float
    seed: int

    @property
    def timing(self) -> Timing:
        return Timing(self.cut.plan.cut_s)

    def samples(self, fault: Fault | None = None, from_s: float = 0) -> Samples:
        """Shape (samples, channels). Up to `from_s` they are the same whatever the fault."""
        rng = np.random.default_rng(self.seed)
        signals = healthy(self.cut, rng)
        if fault:
            signals = with_fault(signals, self.cut, fault, from_s, rng)
        rows = np.stack([signals[name] for name in CHANNELS], axis=1)
        return np.clip(rows, -RANGE_V, RANGE_V).astype(np.float32)


class Shift:
    """Passes without end."""

    def __init__(self, seed: int, first_pass: int = 1, vb_mm: float = NEW_VB_MM) -> None:
        self._rng = np.random.default_rng(seed)
        self._first_pass, self._vb_mm = first_pass, vb_mm

    def scrap_tool(self) -> None:
        self._vb_mm = REPLACE_AT_VB_MM

    def passes(self) -> Iterator[TurnedPass]:
        rng = self._rng
        tool, tool_cut, quality, hardness = 1, 0, 1.0, 1.0
        for index in count(self._first_pass - 1):
            if self._vb_mm >= REPLACE_AT_VB_MM:
                self._vb_mm = NEW_VB_MM
                tool, tool_cut, quality = tool + 1, 0, rng.lognormal(0, 0.15)
            if index % PASSES_PER_BAR == 0:
                hardness = rng.normal(1, 0.03)
            cut = Cut(PASSES[index % len(PASSES)], self._vb_mm, hardness)
            self._vb_mm, tool_cut = cut.wear_after(quality), tool_cut + 1
            number, bar = index % len(PASSES) + 1, index // PASSES_PER_BAR + 1
            yield TurnedPass(
                cut, number, bar, tool, tool_cut, self._vb_mm, int(rng.integers(2**63))
            )


@dataclass(frozen=True)
class Reading:
    samples: Samples
    context: Context
    tool_replaced: bool


class Lathe:
    """The same passes as a live signal, into which faults can be injected."""

    def __init__(self, seed: int = 0, first_pass: int = 1, vb_mm: float = NEW_VB_MM) -> None:
        self._shift = Shift(seed, first_pass, vb_mm)
        self._passes = self._shift.passes()
        self.current = next(self._passes)
        self._samples = self.current.samples()
        self._position = 0
        self.fault: Fault | None = None

    def inject(self, fault: Fault) -> None:
        """From now until `repair`."""
        self.fault = fault
        self._samples = self.current.samples(fault, self._position / RATE_HZ)

    def repair(self) -> None:
        """After a breakage, the next pass has a new tool."""
        if self.fault is Fault.BREAKAGE:
            self._shift.scrap_tool()
        self.fault = None
        self._samples = self.current.samples()

    def read(self, length: int) -> Reading:
        """The next samples, with the context of the last of them."""
        tool = self.current.tool
        pieces = [self._take(length)]
        while missing := length - sum(map(len, pieces)):
            self.current, self._position = next(self._passes), 0
            self._samples = self.current.samples(self.fault)
            pieces.append(self._take(missing))
        context = Context(
            program="BAR32",
            operation=f"pass-{self.current.number}",
            tool="T1",
            part=f"bar-{self.current.bar}",
            execution=EXECUTION_STATE_RUNNING,
        )
        return Reading(np.concatenate(pieces), context, self.current.tool != tool)

    def _take(self, length: int) -> Samples:
        piece = self._samples[self._position : self._position + length]
        self._position += len(piece)
        return piece
