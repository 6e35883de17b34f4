"""What the eight sensors see during one pass, in volts at 1 kHz."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.simulator.physics import Cut

Trace = NDArray[np.float64]

RATE_HZ = 1000
RANGE_V = 10
CHANNELS = (
    "spindle_torque",
    "spindle_speed",
    "z_velocity",
    "z_torque",
    "x_velocity",
    "x_torque",
    "vibration_x",
    "vibration_z",
)
NOISE_V = (0.03, 0.02, 0.02, 0.03, 0.02, 0.03, 0.02, 0.02)
REST_S, RAMP_S = 0.4, 0.6
VOLTS_PER_RPM = 0.001
VOLTS_PER_NM = 0.2
VOLTS_PER_MM_S = 0.03
VOLTS_PER_N = 0.003
VOLTS_PER_G = 2
RAPID_MM_S = 170
MODES_HZ = {"vibration_x": 210, "vibration_z": 320}


@dataclass(frozen=True)
class Timing:
    """A rest, a run-up with the rapid approach, the cut, a run-down with the retreat, a rest."""

    cut_s: float
    start_s: float = REST_S + RAMP_S

    @property
    def end_s(self) -> float:
        return self.start_s + self.cut_s

    @property
    def times(self) -> Trace:
        return np.arange(round((self.end_s + RAMP_S + REST_S) * RATE_HZ)) / RATE_HZ

    @property
    def engaged(self) -> Trace:
        """From 0 to 1: how far the tool is in the material."""
        corners = [self.start_s, self.start_s + 0.04, self.end_s - 0.04, self.end_s]
        return np.interp(self.times, corners, [0, 1, 1, 0])


def resonant_noise(rng: np.random.Generator, length: int, centre_hz: float, q: float) -> Trace:
    """White noise through one structural mode, with a deviation of 1."""
    relative = np.fft.rfftfreq(length, 1 / RATE_HZ) / centre_hz
    response = relative / (1 - relative**2 + 1j * relative / q)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * response, length)
    return noise / float(noise.std())


def healthy(cut: Cut, rng: np.random.Generator) -> dict[str, Trace]:
    plan, timing = cut.plan, Timing(cut.plan.cut_s)
    t, engaged = timing.times, timing.engaged
    corners = [REST_S, timing.start_s, timing.end_s, timing.end_s + RAMP_S]
    rpm = np.interp(t, corners, [0, plan.rpm, plan.rpm, 0])
    angle = 2 * np.pi * np.cumsum(rpm / 60) / RATE_HZ + rng.uniform(0, 2 * np.pi)
    # Runout varies the depth once a revolution, and the chip breaks at random.
    load = engaged * (1 + 0.03 * np.sin(angle) + 0.03 * resonant_noise(rng, len(t), 30, 1))

    def rapid(start_s: float, length_s: float) -> Trace:
        progress = np.clip((t - start_s) / length_s, 0, 1)
        return np.asarray(RAPID_MM_S * np.sin(np.pi * progress) ** 2)

    def inertia(velocity: Trace) -> Trace:
        return 0.001 * np.gradient(velocity, t)

    z_mm_s = rapid(timing.end_s + 0.15, 0.45) - rapid(REST_S + 0.1, 0.3) - plan.feed_mm_s * engaged
    x_mm_s = 0.4 * (rapid(timing.end_s, 0.15) - rapid(REST_S + 0.4, 0.15))
    torque_nm = cut.cutting_n * load * plan.diameter_mm / 2000 + rpm / 4000 + 3 * inertia(rpm)
    clean = {
        "spindle_torque": VOLTS_PER_NM * torque_nm,
        "spindle_speed": VOLTS_PER_RPM * rpm,
        "z_velocity": VOLTS_PER_MM_S * z_mm_s,
        "z_torque": inertia(z_mm_s) - VOLTS_PER_N * cut.feed_n * load,
        "x_velocity": VOLTS_PER_MM_S * x_mm_s,
        "x_torque": inertia(x_mm_s) + VOLTS_PER_N * cut.radial_n * load,
    }
    unbalance_g = 0.03 * (rpm / 5000) ** 2 * np.sin(angle)
    for name, mode_hz in MODES_HZ.items():
        shaking_g = cut.vibration_g * engaged + 1e-4 * (np.abs(z_mm_s) + np.abs(x_mm_s))
        ringing = resonant_noise(rng, len(t), mode_hz * rng.normal(1, 0.02), 4)
        clean[name] = VOLTS_PER_G * (shaking_g * ringing + unbalance_g)
    return {
        name: clean[name] + rng.normal(0, noise_v, len(t))
        for name, noise_v in zip(CHANNELS, NOISE_V, strict=True)
    }
