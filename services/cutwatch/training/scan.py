"""One recording as the services would see it, read a block at a time and with no model."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.packing import Samples, pack
from cutwatch.recordings.column import BLOCK_SAMPLES
from cutwatch.recordings.recording import Recording
from cutwatch.runtime.layout import RateGroup
from cutwatch.runtime.loaded import load_profile
from cutwatch.runtime.profile import AlwaysRule, Channel, FlagRule, Measure, Profile, rule_channel
from cutwatch.runtime.windows import Windowing
from cutwatch.segmentation.rules import Levels, hop_levels
from cutwatch.segmentation.servicer import segment
from cutwatch.signal_ingest.sensors import Sensors
from cutwatch.training.matching import fitted
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.segmentation_pb2 import SegmentJob, SegmentState

Indexes = NDArray[np.int64]

MAX_BLOCK_HOPS = 2**14
CLIPPED = pb.REASON_CODE_SENSOR_CLIPPED


class Track:
    """One channel, calibrated."""

    def __init__(self, recording: Recording, channel: Channel, hop_ms: int, hops: int) -> None:
        signal = recording.signal(channel.name)
        assert signal
        self.channel, self._values, self._hops = channel, signal.values, hops
        self.group = RateGroup(0, [channel], hop_ms)
        self._sensors = Sensors(self.group)

    def read(self, start: int, stop: int) -> Samples:
        return self._sensors.calibrate(self._values.read(start, stop))

    def of_hops(self, hops: range) -> Samples:
        return self.read(self.group.edge(hops.start), self.group.edge(hops.stop))

    def blocks(self) -> Iterator[tuple[range, Samples, Indexes]]:
        """Some hops, their samples, and where each hop starts among them."""
        group = self.group
        size = max(1, min(MAX_BLOCK_HOPS, int(BLOCK_SAMPLES / group.samples_per_hop)))
        for first in range(0, self._hops, size):
            hops = range(first, min(self._hops, first + size))
            yield (
                hops,
                self.read(group.start(first), group.edge(hops.stop)),
                group.start_array(hops),
            )

    @np.errstate(all="ignore")
    def levels(self, measure: Measure) -> Levels:
        return np.concatenate([[], *(hop_levels(measure, x, at) for _, x, at in self.blocks())])

    @cached_property
    @np.errstate(all="ignore")
    def faults(self) -> Indexes:
        """For each hop, a reason code or 0."""
        faults = np.zeros(self._hops, np.int64)
        for hops, samples, starts in self.blocks():
            codes = self._sensors.codes(samples[:, None], np.isnan(samples), starts)
            if codes is not None:
                faults[hops.start : hops.stop] = codes[:, 0]
        return faults


class Scan:
    def __init__(self, recording: Recording, profile: Profile) -> None:
        self._profile = load_profile("recording", profile.model_copy(update={"accept": {}}), [])
        self.recording = fitted(recording, profile.channels)
        self.layout = layout = self._profile.layout
        self.hops = layout.fastest.hop_of(round(self.recording.duration_s * layout.fastest.rate_hz))
        self.tracks = [
            Track(self.recording, c, profile.hop_ms, self.hops) for c in profile.channels
        ]

    def track(self, name: str) -> Track:
        return next(t for t in self.tracks if t.channel.name.casefold() == name.casefold())

    @cached_property
    def cuts(self) -> list[range]:
        """In hops. A recording has no cutting flag, so under that rule it is all one cut."""
        rule = self._profile.settings.segmentation
        if isinstance(rule, AlwaysRule | FlagRule):
            cut_s = rule.cut_s if isinstance(rule, AlwaysRule) else None
            size = self.layout.hops(cut_s) if cut_s else max(1, self.hops)
            return [range(self.hops)[start : start + size] for start in range(0, self.hops, size)]
        phases = self._phases(self.track(rule_channel(rule) or ""))
        cuts = []
        for run in runs(phases != pb.PHASE_IDLE):
            within = phases[run.start : run.stop]
            if (within == pb.PHASE_CUTTING).any():
                held = np.flatnonzero(np.isin(within, [pb.PHASE_ENTERING, pb.PHASE_CUTTING]))
                cuts.append(run[held[0] : held[-1] + 1])
        return cuts

    @np.errstate(all="ignore")
    def _phases(self, track: Track) -> Indexes:
        usable = np.isin(track.faults, [0, CLIPPED])
        phases, state = np.zeros(self.hops, np.int64), SegmentState()
        for hops, samples, _ in track.blocks():
            job = SegmentJob(state=state, first_hop=hops.start, samples=pack(samples))
            job.usable.extend(usable[hops.start : hops.stop].tolist())
            result = segment(self._profile.settings.segmentation, self._profile.layout, job)
            phases[hops.start : hops.stop], state = result.phases, result.state
        return phases

    def window_hops(self, inputs: Sequence[str], windowing: Windowing) -> Indexes:
        """For every window, the hops of its first, middle and last sample: shape (3, windows)."""
        group = self.track(inputs[0]).group
        starts = np.arange(windowing.count(group.edge(self.hops))) * windowing.step
        return group.hops_of(
            starts + np.array([[0], [windowing.window // 2], [windowing.window - 1]])
        )

    def sound(
        self, inputs: Sequence[str], windowing: Windowing, tolerated: Collection[int] = ()
    ) -> NDArray[np.bool_]:
        """For every window, whether it is free of sensor faults."""
        faulty = sum(~np.isin(self.track(name).faults, [0, *tolerated]) for name in inputs)
        before = np.concatenate([[0], np.cumsum(faulty)])
        first, _, last = self.window_hops(inputs, windowing)
        sound: NDArray[np.bool_] = before[last + 1] == before[first]
        return sound

    def windows(self, inputs: Sequence[str], windowing: Windowing, numbers: Indexes) -> Samples:
        """Shape (numbers, inputs, window)."""
        windows = np.empty((len(numbers), len(inputs), windowing.window), np.float32)
        blocks = numbers * windowing.step // BLOCK_SAMPLES
        for block in np.unique(blocks):
            wanted = numbers[blocks == block]
            span = range(wanted.min(), wanted.max() + 1)
            start, stop = span[0] * windowing.step, span[-1] * windowing.step + windowing.window
            rows = np.stack([self.track(name).read(start, stop) for name in inputs], axis=1)
            windows[blocks == block] = windowing.cut(rows, start, span)[wanted - span.start]
        return windows


def runs(flags: NDArray[np.bool_]) -> list[range]:
    """Where `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
