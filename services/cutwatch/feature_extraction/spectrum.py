"""The seven features of a Welch spectrum."""

import numpy as np
from scipy import fft

from cutwatch.feature_extraction.amplitude import Signal

NAMES = (
    "mean_frequency_hz",
    "median_frequency_hz",
    "band_power",
    "occupied_bandwidth_hz",
    "power_bandwidth_hz",
    "peak_density",
    "peak_frequency_hz",
)
SEGMENTS = 8
MIN_SAMPLES = 2 * (SEGMENTS + 1)
OCCUPIED_SHARE = 0.99


def compute(x: Signal, rate_hz: float) -> list[float]:
    return describe(*welch(x, rate_hz))


def power_of(spectrum: np.ndarray) -> Signal:
    power: Signal = spectrum.real**2 + spectrum.imag**2
    return power


def welch(x: Signal, rate_hz: float) -> tuple[Signal, Signal]:
    """Frequencies and one-sided density: Hamming, 8 segments, half overlap, no detrending."""
    if len(x) < MIN_SAMPLES:
        raise ValueError(f"a spectrum needs {MIN_SAMPLES} samples, and a channel has {len(x)}")
    step = len(x) // (SEGMENTS + 1)
    length = 2 * step
    window = np.hamming(length)
    # Padding to a power of two keeps the FFT fast, whatever the length of the cut.
    points = max(256, 1 << (length - 1).bit_length())
    density = np.zeros(points // 2 + 1)
    for start in range(0, SEGMENTS * step, step):
        density += power_of(fft.rfft(x[start : start + length] * window, points))
    density /= SEGMENTS * rate_hz * (window @ window)
    density[1:-1] *= 2
    return np.linspace(0, rate_hz / 2, len(density)), density


def describe(frequencies: Signal, density: Signal) -> list[float]:
    power = density * frequencies[1]
    total = float(power.sum())
    if not total:
        return [0.0] * len(NAMES)
    # Each bin's power is spread between the midpoints to its neighbours.
    borders = np.concatenate([[0], (frequencies[:-1] + frequencies[1:]) / 2, frequencies[-1:]])
    below = np.concatenate([[0], np.cumsum(power)]) / total
    tail = (1 - OCCUPIED_SHARE) / 2
    low, median, high = np.interp([tail, 0.5, 1 - tail], below, borders)
    peak = int(density.argmax())
    upper = _half_power_point(frequencies[peak:], density[peak:])
    lower = _half_power_point(frequencies[peak::-1], density[peak::-1])
    return [
        float(frequencies @ power) / total,
        float(median),
        total,
        float(high - low),
        upper - lower,
        float(density[peak]),
        float(frequencies[peak]),
    ]


def _half_power_point(frequencies: Signal, density: Signal) -> float:
    """Where a spectrum that starts at its peak first falls by 3 dB, interpolated in dB."""
    half = density[0] / 2
    beyond = int(np.argmax(density <= half))
    if not beyond:
        return float(frequencies[-1])
    pair = [beyond, beyond - 1]
    levels = np.log(np.maximum(density[pair], np.finfo(float).tiny))
    return float(np.interp(np.log(half), levels, frequencies[pair]))
