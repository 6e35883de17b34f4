import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import interpolate, signal

from cutwatch.feature_extraction import emd, spectrum
from cutwatch.feature_extraction.features import NAMES, extract

T = np.arange(1000) / 1000
NOISE = np.random.default_rng(0).standard_normal(20_000)


def tone(hertz, t=T):
    return np.cos(2 * np.pi * hertz * t)


def test_there_are_28():
    assert len(set(NAMES)) == len(extract(NOISE, 1000)) == 28


def test_a_sines_amplitude_features():
    names = ["shape_factor", "crest_factor", "impulse_factor", "clearance_factor", "rms", "peak"]
    values = extract(3 * np.sin(np.linspace(0, 20 * np.pi, 100_000)), 1000, names)
    assert values == pytest.approx([1.1107, 1.4142, 1.5708, 1.719, 3 / 2**0.5, 3], abs=1e-3)
    assert extract([1, 2, 3, 6], 1, ["mean", "std"]) == pytest.approx([3, (14 / 3) ** 0.5])


def test_thd_and_sinad_of_known_tones():
    x = 2 * tone(100) + 0.01 * tone(200) + 0.005 * tone(300)
    assert extract(x, 1000, ["thd_db"]) == pytest.approx([-45.05], abs=0.01)
    n = np.arange(160)
    x = np.cos(np.pi * n / 4) + 0.025 * np.sin(np.pi * n / 2)
    assert extract(x, 1, ["sinad_db"]) == pytest.approx([32.04], abs=0.01)


def test_snr_leaves_out_offset_and_harmonics():
    t = np.arange(len(NOISE)) / 1000
    x = 50 + tone(37, t) + 0.3 * tone(74, t) + 0.01 * NOISE
    assert extract(x, 1000, ["snr_db"]) == pytest.approx([10 * np.log10(0.5 / 1e-4)], abs=0.3)


def test_the_bandwidths_of_a_chirp():
    t = np.arange(1024) / 1024e3
    power = signal.periodogram(signal.chirp(t, 50e3, t[-1], 100e3), 1024e3, detrend=False)
    values = dict(zip(spectrum.NAMES, spectrum.describe(*power), strict=True))
    assert values["mean_frequency_hz"] == pytest.approx(75.03e3, rel=0.002)
    assert values["median_frequency_hz"] == pytest.approx(75e3, rel=0.002)
    assert values["occupied_bandwidth_hz"] == pytest.approx(55.38e3, rel=0.002)
    assert values["power_bandwidth_hz"] == pytest.approx(44.39e3, rel=0.002)
    assert values["band_power"] == pytest.approx(0.5, rel=0.002)


def test_welch_equals_scipys():
    x = NOISE[:4500] + 2
    expected = signal.welch(x, 300, np.hamming(1000), noverlap=500, nfft=1024, detrend=False)
    np.testing.assert_allclose(spectrum.welch(x, 300), expected, rtol=1e-9)
    assert extract(tone(125), 1000, ["peak_frequency_hz"]) == [125]


def plain_envelope_energies(x):
    """The definition, with SciPy's peaks and splines."""

    def envelope(x):
        peaks, _ = signal.find_peaks(x)
        if len(peaks) < 2:
            return None
        knots = [-peaks[0], *peaks, 2 * (len(x) - 1) - peaks[-1]]
        values = x[[peaks[0], *peaks, peaks[-1]]]
        return interpolate.CubicSpline(knots, values, bc_type="natural")(np.arange(len(x)))

    energies = np.zeros(10)
    for number in range(10):
        mode = x
        for _ in range(100):
            upper, lower = envelope(mode), envelope(-mode)
            if upper is None or lower is None:
                break
            midline = (upper - lower) / 2
            energies[number] = np.mean(midline**2)
            change, mode = np.sum(midline**2) / np.sum(mode**2), mode - midline
            if change < 0.2:
                break
        if mode is x:
            break
        x = x - mode
    return energies


@pytest.mark.parametrize(
    "x", [NOISE[:3000], np.round(NOISE[:2000]), tone(90) + tone(7) + T, NOISE[:64], T]
)
def test_emd_equals_the_plain_definition(x):
    np.testing.assert_allclose(
        emd.envelope_energies(x), plain_envelope_energies(x), rtol=1e-6, atol=1e-12
    )


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5))
def test_a_subset_has_the_values_of_the_whole(names):
    whole = dict(zip(NAMES, extract(NOISE[:600], 300), strict=True))
    assert extract(NOISE[:600], 300, names) == [whole[name] for name in names]


@given(arrays(np.float32, st.integers(32, 200), elements=st.floats(-(2.0**40), 2.0**40, width=32)))
def test_features_are_finite_for_any_signal_flat_ones_too(x):
    assert np.isfinite(extract(x, 100)).all()
