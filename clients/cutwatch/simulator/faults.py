"""What each fault adds to a healthy pass."""

from enum import StrEnum

import numpy as np

from cutwatch.simulator.physics import Cut
from cutwatch.simulator.signals import (
    MODES_HZ,
    RATE_HZ,
    VOLTS_PER_G,
    Timing,
    Trace,
    resonant_noise,
)

DEAD_CHANNEL = "vibration_x"
DEAD_NOISE_V = 1e-4


class Fault(StrEnum):
    CHATTER = "chatter"
    CHIP_JAM = "chip-jam"
    BREAKAGE = "breakage"
    DEAD_SENSOR = "dead-sensor"


def with_fault(
    signals: dict[str, Trace], cut: Cut, fault: Fault, from_s: float, rng: np.random.Generator
) -> dict[str, Trace]:
    """The same pass with the fault from `from_s` on. All but a dead sensor need the tool to cut."""
    timing = Timing(cut.plan.cut_s)
    t = timing.times
    faulty = dict(signals)
    if fault is Fault.DEAD_SENSOR:
        silence = rng.normal(0, DEAD_NOISE_V, len(t))
        faulty[DEAD_CHANNEL] = np.where(t >= from_s, silence, signals[DEAD_CHANNEL])
        return faulty
    since_s = np.maximum(0, t - max(from_s, timing.start_s))
    active = timing.engaged * (since_s > 0)
    size_v = VOLTS_PER_G * (0.1 + cut.vibration_g) * rng.uniform(0.8, 1.5)
    if fault is Fault.CHATTER:
        # One mode excites itself, and grows until the tool jumps out of the cut.
        tone = np.sin(2 * np.pi * MODES_HZ["vibration_x"] * rng.uniform(1, 1.15) * t)
        shake = 3 * size_v * (1 - np.exp(-since_s / 0.08)) * tone
        shakes, strain = (shake, 0.7 * shake), 0.1 * tone
    elif fault is Fault.CHIP_JAM:
        # Packed chips grind and knock, and the load surges.
        knocks = _ringing(rng.exponential(1, len(t)) * (rng.random(len(t)) < 0.06), 110, 0.008)
        shake = size_v * (3 * knocks + resonant_noise(rng, len(t), 90, 1))
        shakes, strain = (shake, np.roll(shake, 2)), 0.3 + 0.1 * resonant_noise(rng, len(t), 4, 1)
    else:
        # One blow, and then a blunt stump that rubs.
        blow = 12 * np.exp(-since_s / 0.02) * np.cos(2 * np.pi * 260 * since_s)
        rubbing = 2.5 * rng.standard_normal((2, len(t)))
        shakes, strain = tuple(size_v * (blow + rubbing)), np.full(len(t), 0.5)
    for name, shake in zip(MODES_HZ, shakes, strict=True):
        faulty[name] = signals[name] + active * shake
    for name in ("spindle_torque", "z_torque", "x_torque"):
        faulty[name] = signals[name] * (1 + active * strain)
    return faulty


def _ringing(impulses: Trace, frequency_hz: float, decay_s: float) -> Trace:
    t = np.arange(round(6 * decay_s * RATE_HZ)) / RATE_HZ
    response = np.exp(-t / decay_s) * np.sin(2 * np.pi * frequency_hz * t)
    return np.convolve(impulses, response)[: len(impulses)]
