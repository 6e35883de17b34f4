"""A recording's channels, and how they are matched to those of a profile."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from cutwatch.client.packing import Samples
from cutwatch.recordings import units
from cutwatch.recordings.clock import Irregular
from cutwatch.recordings.column import BLOCK_SAMPLES, Column
from cutwatch.recordings.errors import FormatError, RecordingError

# A rate worked out from a time column is this close to the one that the instrument was set to.
RATE_TOLERANCE = 1e-3
# Irregular samples are put on a model's grid, unless that would thin or pad them by more than this.
RESAMPLING_TOLERANCE = 0.25
END_SLACK_S = 0.1

Piece = dict[str, Samples]


class Wanted(Protocol):
    """A channel of a profile."""

    @property
    def name(self) -> str: ...

    @property
    def rate_hz(self) -> float: ...


@dataclass(frozen=True)
class Signal:
    name: str
    values: Column
    """A missing sample is NaN."""
    rate_hz: float | None = None
    unit: str = ""
    source: Irregular | None = None
    """What `values` was resampled from, if it was."""
    is_clock: bool = False
    """Only between a reader and `files`, which turns a clock into the others' rate."""

    @property
    def known_rate_hz(self) -> float:
        assert self.rate_hz is not None
        return self.rate_hz

    def has_rate(self, rate_hz: float, tolerance: float = RATE_TOLERANCE) -> bool:
        return math.isclose(self.rate_hz or 0, rate_hz, rel_tol=tolerance)


@dataclass(frozen=True)
class Recording:
    path: Path
    signals: list[Signal]
    notes: list[str] = field(default_factory=list)
    """What was assumed, changed or left out in reading, as sentences."""
    simulated: bool = False
    named: bool = True
    """False where the file gives its columns no names."""

    def signal(self, name: str) -> Signal | None:
        return next((s for s in self.signals if key_of(s.name) == key_of(name)), None)

    def at_rate(self, rate_hz: float) -> Self:
        """With the rate that a user gives, for the channels that have none of their own."""
        if not 0 < rate_hz < math.inf:
            raise RecordingError(f"The rate of {self.path} must be above 0, not {rate_hz:g}.")
        fixed = [signal for signal in self.signals if signal.rate_hz and not signal.source]
        if len(fixed) == len(self.signals) and not any(s.has_rate(rate_hz) for s in fixed):
            raise RecordingError(
                f"The rate of {self.path} is given as both {rate_hz:g} and {fixed[0].rate_hz:g} Hz."
            )
        signals = [s if s in fixed else self._retimed(s, rate_hz) for s in self.signals]
        return replace(self, signals=signals)

    def _retimed(self, signal: Signal, rate_hz: float) -> Signal:
        if signal.source is None or signal.rate_hz == rate_hz:
            return replace(signal, rate_hz=rate_hz)
        try:
            return replace(signal, rate_hz=rate_hz, values=signal.source.resampled(rate_hz))
        except FormatError as error:
            raise RecordingError(f"Cannot read {self.path} at {rate_hz:g} Hz: {error}.") from error

    def named_as(self, names: Sequence[str]) -> Self:
        """Columns with no names are taken in the given order, if their number is right."""
        if self.named or len(names) != len(self.signals) or all(map(self.signal, names)):
            return self
        signals = [replace(s, name=name) for s, name in zip(self.signals, names, strict=True)]
        note = f"The columns have no names, and are taken as {', '.join(names)}."
        return replace(self, signals=signals, notes=[*self.notes, note], named=True)

    def fitted(self, channels: Sequence[Wanted]) -> Self:
        """Just these channels, in their order and spelling, and at their rates."""
        if missing := [channel.name for channel in channels if not self.signal(channel.name)]:
            has = ", ".join(signal.name for signal in self.signals)
            cause = f"it has {has}" if self.named else f"its columns have no names ({has})"
            raise RecordingError(
                f"{self.path} has no numeric channel named {', '.join(missing)}; {cause}."
            )
        signals = []
        for channel in channels:
            signal = self.signal(channel.name)
            assert signal
            self._check_rate(signal, channel.rate_hz)
            signals.append(replace(self._retimed(signal, channel.rate_hz), name=channel.name))
        return replace(self, signals=signals)

    def _check_rate(self, signal: Signal, rate_hz: float) -> None:
        if signal.rate_hz is None:
            raise RecordingError(
                f"The rate of {self.path} is unknown; give it with --rate or a rate_hz label "
                f"({signal.name} is judged at {rate_hz:g} Hz)."
            )
        tolerance = RESAMPLING_TOLERANCE if signal.source else RATE_TOLERANCE
        if not signal.has_rate(rate_hz, tolerance) and not (signal.source and signal.source.held):
            raise RecordingError(
                f"{self.path} has a rate of {signal.rate_hz:g} Hz, "
                f"but {signal.name} is judged at {rate_hz:g} Hz."
            )

    def check_unit(self, name: str, unit: str) -> None:
        if (signal := self.signal(name)) and units.differ(signal.unit, unit):
            raise RecordingError(
                f"{self.path} has {name} in {signal.unit}, but it is judged in {unit}; convert it."
            )

    @property
    def duration_s(self) -> float:
        """To the end of the shortest channel if all end together, and else of the longest."""
        ends_s = [len(signal.values) / signal.known_rate_hz for signal in self.signals]
        slack_s = max(END_SLACK_S, *(1 / signal.known_rate_hz for signal in self.signals))
        return min(ends_s) if max(ends_s) - min(ends_s) <= slack_s else max(ends_s)

    def pieces(self, samples: int | None = None) -> Iterator[Piece | float]:
        """The channels side by side, `samples` of the fastest at a time. A float is a gap, in s."""
        rates = [signal.known_rate_hz for signal in self.signals]
        fastest = max(rates)
        length = round(self.duration_s * fastest)
        samples = samples or max(1, BLOCK_SAMPLES // len(rates))
        for start in range(0, length, samples):
            edges = (start, min(length, start + samples))
            piece = {
                signal.name: signal.values.read(*(math.ceil(n * (rate / fastest)) for n in edges))
                for signal, rate in zip(self.signals, rates, strict=True)
            }
            yield from _with_gaps(piece, fastest) if min(rates) == fastest else [piece]

    def fingerprint(self) -> str:
        """The same for the same samples, whatever the file's type, names or order of columns."""
        digests = []
        for signal in self.signals:
            digests.append(hashlib.sha256())
            for _, block in signal.values.blocks():
                digests[-1].update(block.data)
        return hashlib.sha256(b"".join(sorted(d.digest() for d in digests))).hexdigest()[:16]


def key_of(name: str) -> str:
    return " ".join(name.casefold().split())


def _with_gaps(piece: Piece, rate_hz: float) -> Iterator[Piece | float]:
    """Each gap's last row is still sent, so that a gap at the very end gets its decisions."""
    empty = np.logical_and.reduce([np.isnan(values) for values in piece.values()])
    skipped = np.concatenate([[False], empty[:-1] & empty[1:], [False]])
    edges = [0, *np.flatnonzero(skipped[1:] != skipped[:-1]).tolist(), len(empty)]
    for place in range(len(edges) - 1):
        start, stop = edges[place : place + 2]
        if place % 2:
            yield (stop - start) / rate_hz
        elif start < stop:
            yield {name: values[start:stop] for name, values in piece.items()}
