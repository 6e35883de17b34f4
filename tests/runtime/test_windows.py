import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.runtime.windows import Windowing

STREAM = np.arange(4000, dtype=np.float32).reshape(-1, 2)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 200), st.integers(300, 1500))
def test_a_hop_gets_the_windows_that_end_in_it_or_else_the_latest(window, step, hop, start):
    windowing = Windowing(window, step)
    whole = [first for first in range(0, 2000, step) if first + window <= start + hop]
    expected = [first for first in whole if first + window > start] or whole[-1:]
    held = STREAM[expected[0] : start + hop]
    windows = windowing.cut(held, expected[0], windowing.of_hop(start, start + hop))
    np.testing.assert_array_equal(windows, [STREAM[first : first + window].T for first in expected])


@pytest.mark.parametrize(("first_index", "rows"), [(1, 100), (0, 74)])
def test_windows_never_reach_outside_their_samples(first_index, rows):
    with pytest.raises(ValueError, match="do not hold"):
        Windowing(50, 25).cut(STREAM[:rows], first_index, range(2))
