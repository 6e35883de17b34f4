"""The sixteen passes: two bars, each turned from 32 mm down to 12 mm in eight."""

import math
from dataclasses import dataclass

LENGTH_MM = 45


@dataclass(frozen=True)
class Pass:
    depth_mm: float
    feed_mm: float
    """For each revolution."""
    speed_m_min: float
    diameter_mm: float
    """After the pass."""

    @property
    def rpm(self) -> float:
        return 1000 * self.speed_m_min / (math.pi * self.diameter_mm)

    @property
    def feed_mm_s(self) -> float:
        return self.feed_mm * self.rpm / 60

    @property
    def cut_s(self) -> float:
        return LENGTH_MM / self.feed_mm_s


PASSES = (
    Pass(0.5, 0.2, 160, 31),
    Pass(1.0, 0.3, 190, 29),
    Pass(1.5, 0.4, 220, 26),
    Pass(2.0, 0.5, 250, 22),
    Pass(0.5, 0.3, 220, 21),
    Pass(1.0, 0.2, 250, 19),
    Pass(1.5, 0.5, 160, 16),
    Pass(2.0, 0.4, 190, 12),
    Pass(0.5, 0.4, 250, 31),
    Pass(1.0, 0.5, 220, 29),
    Pass(1.5, 0.2, 190, 26),
    Pass(2.0, 0.3, 160, 22),
    Pass(0.5, 0.5, 190, 21),
    Pass(1.0, 0.4, 160, 19),
    Pass(1.5, 0.3, 250, 16),
    Pass(2.0, 0.2, 220, 12),
)
