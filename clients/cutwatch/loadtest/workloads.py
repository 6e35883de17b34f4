"""What each machine of a load test sends."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Protocol

import numpy as np

from cutwatch.client.chunking import Signals
from cutwatch.client.hops import HopGrid
from cutwatch.client.packing import SAMPLE_BYTES, Samples
from cutwatch.recordings.recording import Recording
from cutwatch.simulator.lathe import Lathe
from cutwatch.simulator.passes import PASSES
from cutwatch.simulator.signals import CHANNELS, NOISE_V, RATE_HZ

MAX_HELD_BYTES = 256 * 2**20
SETTLING_S = 0.1
FRESH_NOISE_V = np.float32(0.5 * min(NOISE_V))


class Workload(Protocol):
    channels: Sequence[str]
    simulated: bool

    def chunks(self, machine: int, chunk_ms: int) -> Iterator[Signals]:
        """Without end. All slow work is done before this returns."""


class Reference:
    """A simulated lathe's steady cut, over and over, with fresh noise so that nothing repeats."""

    channels: Sequence[str] = CHANNELS
    simulated = True

    def chunks(self, machine: int, chunk_ms: int) -> Iterator[Signals]:
        turned, rng = Lathe(machine, machine % len(PASSES) + 1).current, np.random.default_rng()
        edges_s = turned.timing.start_s + SETTLING_S, turned.timing.end_s - SETTLING_S
        steady = turned.samples()[slice(*(round(edge * RATE_HZ) for edge in edges_s))].copy()
        return (
            rows + FRESH_NOISE_V * (rng.random(rows.shape, np.float32) - 0.5)
            for rows in _looped(steady, RATE_HZ, 0, chunk_ms)
        )


class Recordings:
    """Recordings end to end, in a loop. Each machine starts at a place of its own."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        """All must have been fitted to one profile. Those past `MAX_HELD_BYTES` are not read."""
        pieces: dict[str, list[Samples]] = {}
        self._rates_hz: dict[str, float] = {}
        self.simulated, self.duration_s = False, 0.0
        for recording in recordings:
            self._rates_hz = {signal.name: signal.known_rate_hz for signal in recording.signals}
            most_s = MAX_HELD_BYTES / SAMPLE_BYTES / sum(self._rates_hz.values())
            start_s, end_s = self.duration_s, min(most_s, self.duration_s + recording.duration_s)
            for signal in recording.signals:
                start, end = (math.ceil(edge * signal.known_rate_hz) for edge in (start_s, end_s))
                values = signal.values.read(0, min(end - start, len(signal.values)))
                pieces.setdefault(signal.name, []).append(np.resize(values, end - start))
            self.simulated, self.duration_s = self.simulated or recording.simulated, end_s
            if end_s == most_s:
                break
        self._values = {name: np.concatenate(parts) for name, parts in pieces.items()}
        self.channels: Sequence[str] = list(self._values)

    def chunks(self, machine: int, chunk_ms: int) -> Iterator[Signals]:
        from_s = np.random.default_rng(machine).uniform(0, self.duration_s)
        loops = [
            _looped(values, self._rates_hz[name], from_s, chunk_ms)
            for name, values in self._values.items()
        ]
        return (dict(zip(self.channels, parts, strict=True)) for parts in zip(*loops, strict=True))


def _looped(samples: Samples, rate_hz: float, from_s: float, chunk_ms: int) -> Iterator[Samples]:
    """Chunk n holds the samples that are taken within its time, as a hop does."""
    chunks = HopGrid(rate_hz, chunk_ms)
    start = first = round(from_s * rate_hz)
    for number in count(1):
        end = first + chunks.edge(number)
        rows = samples[start % len(samples) :][: end - start]
        if len(rows) < end - start:
            rows = samples.take(np.arange(start, end) % len(samples), axis=0)
        yield rows
        start = end
