"""Where channels sit in blocks, and where hops fall among samples."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.hops import HopGrid
from cutwatch.client.packing import SAMPLE_BYTES
from cutwatch.runtime.profile import Channel


def same_rate(a_hz: float, b_hz: float) -> bool:
    """Equal, but for the rounding of a rate written as text or as float32."""
    return math.isclose(a_hz, b_hz, rel_tol=1e-6)


class RateGroup(HopGrid):
    """The channels that share a rate."""

    def __init__(self, index: int, channels: Sequence[Channel], hop_ms: int) -> None:
        super().__init__(channels[0].rate_hz, hop_ms)
        self.index = index
        self.channels = list(channels)

    def start(self, hop: int) -> int:
        """A hop's first sample or, where it has none of its own, the one that still holds."""
        return min(self.edge(hop), self.edge(hop + 1) - 1)

    def starts(self, first_hop: int, end_hop: int) -> list[int]:
        """Each hop's start, counted from the first one's, as `reduceat` takes them."""
        origin = self.start(first_hop)
        return [self.start(hop) - origin for hop in range(first_hop, end_hop)]

    def start_array(self, hops: range) -> NDArray[np.int64]:
        """As `starts`, which is faster for the few hops of a live job, and slower for many."""
        edges = -(-np.arange(hops.start, hops.stop + 1) * self._samples // self._hops)
        starts: NDArray[np.int64] = np.minimum(edges[:-1], edges[1:] - 1) - self.start(hops.start)
        return starts

    def hops_of(self, samples: NDArray[np.int64]) -> NDArray[np.int64]:
        return samples * self._hops // self._samples


class Layout:
    def __init__(self, channels: Sequence[Channel], hop_ms: int) -> None:
        self.hop_ms = hop_ms
        self.hop_s = hop_ms / 1000
        self.groups = [
            RateGroup(index, [c for c in channels if c.rate_hz == rate_hz], hop_ms)
            for index, rate_hz in enumerate(dict.fromkeys(c.rate_hz for c in channels))
        ]
        self.fastest = max(self.groups, key=lambda group: group.rate_hz)
        self.hop_bytes = sum(
            math.ceil(group.samples_per_hop) * len(group.channels) * SAMPLE_BYTES
            for group in self.groups
        )
        self._places = {
            channel.name.casefold(): (group, column)
            for group in self.groups
            for column, channel in enumerate(group.channels)
        }

    def place(self, channel: str) -> tuple[RateGroup, int]:
        """A channel's group, and its column there."""
        return self._places[channel.casefold()]

    def group_at(self, rate_hz: float) -> RateGroup | None:
        for group in self.groups:
            if group.rate_hz == rate_hz or same_rate(group.rate_hz, rate_hz):
                return group
        return None

    def hops(self, seconds: float) -> int:
        """A duration as the nearest number of hops, and at least one."""
        return max(1, round(seconds / self.hop_s))
