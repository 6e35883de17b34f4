import json

import numpy as np
import pytest

from tests.support.large import measured, replay_full_size_cut


@pytest.mark.slow
def test_a_cut_of_28_million_samples_takes_under_2_gb_in_each_process(tmp_path):
    lines, peaks = replay_full_size_cut(tmp_path)
    last = json.loads(lines[-1])
    assert len(lines) == 56 and 0 < last["tool"]["verdict"]["vbMm"] < 1
    assert len(peaks) == 8 and max(peaks.values()) < 2e9, peaks


def test_reading_takes_no_more_memory_for_a_longer_recording(tmp_path):
    block, peaks = np.random.default_rng(0).standard_normal((2**21, 4), np.float32), []
    for copies in (2, 12):  # 67 and 403 MB
        np.save(tmp_path / "a.npy", np.tile(block, (copies, 1)))
        peaks.append(measured("inspect", tmp_path / "a.npy", "--rate", 50_000)[1])
    assert peaks[1] - peaks[0] < 50e6
