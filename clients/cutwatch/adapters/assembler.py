"""Joins a machine's blocks and values by time, into one chunk for each hop."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.timeline import Timeline, Track
from cutwatch.adapters.troubles import WiringError
from cutwatch.client.hops import HopGrid
from cutwatch.client.packing import SAMPLE_BYTES, pack
from cutwatch.v1.gateway_pb2 import Opened
from cutwatch.v1.signal_pb2 import EXECUTION_STATE_OFF, EXECUTION_STATE_STOPPED, Chunk, Context

# Above this, a held value would be a staircase of samples that were never taken.
MAX_HELD_HZ = 100
MAX_RUNS = 16  # of one hop; with so many gaps it cannot be judged anyway
DATED_EVERY_HOPS = 10


@dataclass
class _Group:
    grid: HopGrid
    names: list[str] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    held: dict[int, TagInput] = field(default_factory=dict)


class Assembler:
    def __init__(
        self,
        opened: Opened,
        sources: Sequence[BlockInput],
        tags: Sequence[TagInput],
        patience_s: float,
        delay_s: float,
    ) -> None:
        """Raises WiringError unless the inputs give the profile's channels."""
        self.timeline = Timeline(opened.hop_ms / 1000, patience_s + delay_s)
        self._delay_s, self._hop = delay_s, 0
        self._context_tags = [tag for tag in tags if tag.section == "context"]
        self._held = [tag for tag in tags if tag.section == "channels"]
        self._context: dict[str, object] = {}
        self._execution = None
        _check_channels(opened, sources, self._held)
        groups: dict[float, _Group] = {}
        for channel in sorted(opened.channels, key=lambda channel: -channel.rate_hz):
            grid = HopGrid(channel.rate_hz, opened.hop_ms)
            groups.setdefault(channel.rate_hz, _Group(grid)).names.append(channel.name.casefold())
        self._groups = list(groups.values())
        self._tracks: list[Track] = []
        for group in self._groups:
            self._connect(group, sources)

    def _connect(self, group: _Group, sources: Sequence[BlockInput]) -> None:
        for source in sources:
            if source.channels[0].casefold() in group.names:
                columns = [group.names.index(name.casefold()) for name in source.channels]
                source.track = Track(self.timeline, group.grid, columns, leads=not self._tracks)
                group.tracks.append(source.track)
                self._tracks.append(source.track)
        for tag in self._held:
            if tag.name.casefold() in group.names:
                group.held[group.names.index(tag.name.casefold())] = tag

    def is_silent(self, now_s: float) -> bool:
        is_waiting = self._tracks and not any(track.is_flowing(now_s) for track in self._tracks)
        return not self.timeline.has_begun or bool(is_waiting)

    def due_chunks(self, now_s: float) -> Iterator[Chunk]:
        timeline = self.timeline
        if not timeline.has_begun:
            if self._tracks or all(tag.value is None for tag in self._held):
                return
            timeline.begin(now_s, now_s)
        flowing = [track for track in self._tracks if track.is_flowing(now_s)]
        while self._is_due(flowing, now_s - timeline.end_of(self._hop)):
            chunk = self._next_chunk(now_s)
            chunk.waited_us = round(1e6 * max((track.lag_s for track in flowing), default=0))
            yield chunk

    def _is_due(self, flowing: list[Track], age_s: float) -> bool:
        """One source that is silent does not hold up the others."""
        if not self._tracks:
            return age_s >= self._delay_s
        if age_s > self.timeline.patience_s:
            return True
        if not flowing or (self._delay_s and age_s < self._delay_s):
            return False
        return all((track.end or 0) >= track.grid.edge(self._hop + 1) for track in flowing)

    def _next_chunk(self, now_s: float) -> Chunk:
        chunk, fastest = Chunk(), self._groups[0]
        has_samples = sum(self._add_samples(chunk, group) for group in self._groups)
        if not chunk.blocks:  # an empty one, to place the context
            grid, width = fastest.grid, len(fastest.names)
            chunk.blocks.add(
                rate_hz=grid.rate_hz, first_index=grid.edge(self._hop), channel_count=width
            )
        if self._hop % DATED_EVERY_HOPS == 0:
            block = chunk.blocks[0]
            age_s = now_s - self.timeline.origin_s - block.first_index / block.rate_hz
            block.first_time_ns = time.time_ns() - round(age_s * 1e9)
        end_s = max(self.timeline.end_of(self._hop), self.timeline.begun_s)
        context = {tag.name: tag.held.at(end_s) for tag in self._context_tags}
        self._execution = context.get("execution") or self._execution
        # A machine that came to rest and then fell silent was switched off, which is no fault.
        if not has_samples and self._execution in (EXECUTION_STATE_STOPPED, EXECUTION_STATE_OFF):
            context["execution"] = self._execution
        if context != self._context:
            self._context = context
            chunk.context.CopyFrom(Context(**context))
        self._hop += 1
        return chunk

    def _add_samples(self, chunk: Chunk, group: _Group) -> bool:
        """False if they are all missing."""
        grid, timeline = group.grid, self.timeline
        start, end = grid.edge(self._hop), grid.edge(self._hop + 1)
        if start == end:
            return False
        rows = np.full((end - start, len(group.names)), np.nan, np.float32)
        present = np.zeros(len(rows), bool)
        for track in group.tracks:
            track.pour(start, rows, present)
        for column, tag in group.held.items():
            for row in range(len(rows)):
                time_s = max(timeline.origin_s + (start + row) / grid.rate_hz, timeline.begun_s)
                if (value := tag.held.at(time_s)) is not None:
                    rows[row, column], present[row] = np.clip(value, -3e38, 3e38), True
        has_samples = bool(present.any())
        present[-1] = True  # the gateway sees a gap only by the sample after it
        runs = [[0, len(rows)]]
        if not present.all():
            runs = (
                np.flatnonzero(np.diff(present, prepend=False, append=False))
                .reshape(-1, 2)
                .tolist()
            )
        for low, high in runs[-MAX_RUNS:]:
            chunk.blocks.add(
                rate_hz=grid.rate_hz,
                first_index=start + low,
                channel_count=rows.shape[1],
                samples=pack(rows[low:high]),
            )
        return has_samples


def _check_channels(
    opened: Opened, sources: Sequence[BlockInput], held: Sequence[TagInput]
) -> None:
    rates = {channel.name.casefold(): channel.rate_hz for channel in opened.channels}
    given = [name for source in sources for name in source.channels] + [tag.name for tag in held]
    profile, folded = f"profile {opened.profile}", [name.casefold() for name in given]
    if unknown := [name for name in given if name.casefold() not in rates]:
        names = ", ".join(channel.name for channel in opened.channels)
        raise WiringError(f"{profile} has no channel {unknown[0]}; it has {names}")
    if missing := [c.name for c in opened.channels if c.name.casefold() not in folded]:
        raise WiringError(f"{profile} also needs these channels: {', '.join(missing)}")
    for source in sources:
        if len({rates[name.casefold()] for name in source.channels}) > 1:
            raise WiringError(
                f"{', '.join(source.channels)} differ in rate, so cannot share blocks"
            )
    for tag in held:
        if (rate_hz := rates[tag.name.casefold()]) > MAX_HELD_HZ:
            raise WiringError(f"{tag.name} has {rate_hz:g} Hz, so it must come in `blocks`")
    if sum(rates.values()) * opened.hop_ms / 1000 * SAMPLE_BYTES > 0.9 * opened.max_chunk_bytes:
        raise WiringError(f"one hop of {profile} is too large for an adapter; shorten its hop_ms")
