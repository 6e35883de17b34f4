"""SNR, THD and SINAD in dB, from a Kaiser periodogram."""

import math

import numpy as np
from scipy import fft, special

from cutwatch.feature_extraction.amplitude import Signal

NAMES = ("snr_db", "thd_db", "sinad_db")
KAISER_BETA = 38
HARMONICS = range(2, 7)
# Keeps the ratios of a pure tone finite, at about the precision of float64.
SMALLEST_RATIO = 1e-30


def compute(x: Signal, rate_hz: float) -> list[float]:
    if x.min() == x.max():
        return [0.0, 0.0, 0.0]
    window = special.i0(KAISER_BETA * np.sqrt(1 - np.linspace(-1, 1, len(x)) ** 2))
    power = np.abs(fft.rfft((x - x.mean()) * (window / window.max()))) ** 2
    power[1 : (len(x) + 1) // 2] *= 2
    # What is left of `rest` after each tone is taken out, and which bins those tones covered.
    rest = power.copy()
    taken = np.zeros(len(power), bool)

    def take(peak: int) -> tuple[float, float]:
        lobe = _lobe(power, peak)
        bins, share = np.arange(lobe.start, lobe.stop), rest[lobe].copy()
        rest[lobe], taken[lobe] = 0, True
        total = float(share.sum())
        return total, float(share @ bins) / total if total else peak

    take(0)
    signal, fundamental_bin = take(int(rest.argmax()))
    if not signal:
        return [0.0, 0.0, 0.0]
    noise_and_distortion = _noise(power, taken)
    distortion = 0.0
    for order in HARMONICS:
        near = round(order * fundamental_bin)
        if 0 < near < len(power):
            distortion += take(near - 1 + int(power[near - 1 : near + 2].argmax()))[0]
    return [
        -_decibels(_noise(power, taken) / signal),
        _decibels(distortion / signal),
        -_decibels(noise_and_distortion / signal),
    ]


def _lobe(power: Signal, peak: int) -> slice:
    """A peak and its falling flanks."""

    def flank(outwards: Signal) -> int:
        rises = np.flatnonzero(np.diff(outwards) > 0)
        return int(rises[0]) if len(rises) else len(outwards) - 1

    return slice(peak - flank(power[peak::-1]), peak + flank(power[peak:]) + 1)


def _noise(power: Signal, taken: np.ndarray) -> float:
    """The power outside the tones, plus an estimate of the noise hidden under them."""
    free = power[~taken]
    if not len(free):
        return 0.0
    return float(free.sum() + np.minimum(power[taken], np.median(free)).sum())


def _decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, SMALLEST_RATIO))
