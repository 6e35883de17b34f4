import numpy as np
import pytest

from cutwatch.adapters.check import rate_of

ON_TIME_S = np.arange(40) / 10
ARRIVALS_S = {
    "steady": ON_TIME_S,
    "a stall at the start": np.maximum(ON_TIME_S, 0.5),
    "a stall at the end": np.where(ON_TIME_S > 3.6, 4.4, ON_TIME_S),
    "five blocks at a time": np.arange(40) // 5 / 2,
    "many blocks": np.arange(100_000) / 10,
}


@pytest.mark.parametrize("case", ARRIVALS_S)
@pytest.mark.parametrize("rate_hz", [900, 1000])
def test_a_check_sees_the_devices_rate(case, rate_hz):
    counts = np.arange(len(ARRIVALS_S[case])) * rate_hz // 10
    assert rate_of(counts, ARRIVALS_S[case]) == pytest.approx(rate_hz, rel=0.01)
