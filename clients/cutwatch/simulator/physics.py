"""Forces, wear and the finished surface. Signals and measurements both follow from these."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.simulator.passes import LENGTH_MM, Pass

# Kienzle's force model, with values typical of a medium-carbon steel.
SPECIFIC_FORCE_N_MM2 = 1700
THICKNESS_EXPONENT = 0.75
# The worn flank rubs, which pushes the tool back more than it resists the spindle.
RUBBING_N_MM2 = 900
NOSE_RADIUS_MM = 0.8
YOUNG_N_MM2 = 210_000
MACHINE_COMPLIANCE_MM_N = 8e-5
TOOL_OFFSET_UM = -22
NEW_VB_MM = 0.03


@dataclass(frozen=True)
class Cut:
    """The physical state of one pass."""

    plan: Pass
    vb_mm: float
    hardness: float
    """Of this bar, against a nominal one."""

    @property
    def _chip_n(self) -> float:
        thickness = math.pow(self.plan.feed_mm, THICKNESS_EXPONENT)
        return self.hardness * SPECIFIC_FORCE_N_MM2 * self.plan.depth_mm * thickness

    @property
    def _rubbing_n(self) -> float:
        return RUBBING_N_MM2 * self.vb_mm * self.plan.depth_mm

    @property
    def cutting_n(self) -> float:
        return self._chip_n + 0.3 * self._rubbing_n

    @property
    def feed_n(self) -> float:
        return 0.35 * self._chip_n + self._rubbing_n

    @property
    def radial_n(self) -> float:
        return 0.12 * self._chip_n + 0.5 * self._rubbing_n

    @property
    def compliance_mm_n(self) -> float:
        """Of the machine, and of the bar as a cantilever, halfway along the pass."""
        inertia_mm4 = math.pi * self.plan.diameter_mm**4 / 64
        overhang_mm = 10 + LENGTH_MM / 2
        return MACHINE_COMPLIANCE_MM_N + overhang_mm**3 / (3 * YOUNG_N_MM2 * inertia_mm4)

    @property
    def vibration_g(self) -> float:
        slenderness = self.compliance_mm_n / MACHINE_COMPLIANCE_MM_N
        return (
            0.004 * math.sqrt(self.cutting_n) * (1 + 2 * self.vb_mm) * math.pow(slenderness, 0.25)
        )

    def wear_after(self, tool_quality: float) -> float:
        """Fast at first, steady, then fast again; speed counts most, as in Taylor's law."""
        stage = 1 + 2 * math.exp(-self.vb_mm / 0.04) + (self.vb_mm / 0.35) ** 4
        severity = math.pow(self.plan.speed_m_min / 200, 2.5) * math.pow(
            self.plan.feed_mm / 0.3, 0.8
        )
        return self.vb_mm + 0.003 * stage * severity * self.plan.cut_s / tool_quality

    def measure(self, rng: np.random.Generator) -> dict[str, float]:
        """What an inspector would find on the part, with the scatter of hand instruments."""
        feed_marks_um = 1000 * self.plan.feed_mm**2 / (32 * NOSE_RADIUS_MM)
        ra_um = 0.85 * feed_marks_um + 0.8 * self.vibration_g + 1.2 * self.vb_mm
        ra_um *= rng.lognormal(0, 0.04)
        deflection_um = 1000 * self.radial_n * self.compliance_mm_n
        return {
            "ra_um": ra_um,
            "rz_um": 3.9 * ra_um * rng.lognormal(0, 0.03),
            "diameter_um": 2 * deflection_um + TOOL_OFFSET_UM + rng.normal(0, 1),
        }
