"""SNR, THD and SINAD in dB, from a Kaiser periodogram."""

import functools
import math

import numpy as np
from scipy import fft, special

from cutwatch.feature_extraction.amplitude import Signal
from cutwatch.feature_extraction.spectrum import power_of

NAMES = ("snr_db", "thd_db", "sinad_db")
KAISER_BETA = 38
HARMONICS = range(2, 7)
# Keeps the ratios of a pure tone finite, at about the precision of float64.
SMALLEST_RATIO = 1e-30
USUAL_FLANK_BINS = 256
TAPER_BLOCK = 2**13  # stays in the cache
_ORDERS = np.arange(52)  # later terms are below the precision of float64
_SERIES = ((KAISER_BETA / 2) ** _ORDERS / special.factorial(_ORDERS)) ** 2 / special.i0(KAISER_BETA)


def compute(x: Signal, rate_hz: float) -> list[float]:
    if x.min() == x.max():
        return [0.0, 0.0, 0.0]
    power = _periodogram(x)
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


def _periodogram(x: Signal) -> Signal:
    # Padded a little, since a large prime factor in the length costs time and memory.
    padded = np.zeros(fft.next_fast_len(len(x), real=True))
    np.subtract(x, x.mean(), out=padded[: len(x)])
    _taper(padded[: len(x)])
    power = power_of(fft.rfft(padded))
    power[1 : (len(padded) + 1) // 2] *= 2
    return power


def _taper(x: Signal) -> None:
    """Multiply by the Kaiser window, from both ends at once."""
    for start in range(0, len(x) // 2, TAPER_BLOCK):
        window = _kaiser(len(x), start)
        x[start : start + len(window)] *= window
        x[::-1][start : start + len(window)] *= window


@functools.lru_cache(32)  # the channels of a cut, and its frames, have one length
def _kaiser(length: int, start: int) -> Signal:
    """A block of the window's first half, by the power series of I0, which beats SciPy's I0."""
    places = np.arange(start, min(length // 2, start + TAPER_BLOCK))
    squares = 1 - (2 * places / (length - 1) - 1) ** 2
    window = np.full_like(squares, _SERIES[-1])
    for term in _SERIES[-2::-1]:
        window *= squares
        window += term
    return window


def _lobe(power: Signal, peak: int) -> slice:
    """A peak and its falling flanks."""

    def flank(outwards: Signal) -> int:
        for near in (outwards[:USUAL_FLANK_BINS], outwards):
            if len(rises := np.flatnonzero(near[1:] > near[:-1])):
                return int(rises[0])
        return len(outwards) - 1

    return slice(peak - flank(power[peak::-1]), peak + flank(power[peak:]) + 1)


def _noise(power: Signal, taken: np.ndarray) -> float:
    """The power outside the tones, plus an estimate of the noise hidden under them."""
    free = power[~taken]
    if not len(free):
        return 0.0
    return float(free.sum() + np.minimum(power[taken], np.median(free, overwrite_input=True)).sum())


def _decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, SMALLEST_RATIO))
