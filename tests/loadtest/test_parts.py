import asyncio
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.client import Decision
from cutwatch.loadtest import workloads
from cutwatch.loadtest.outcome import Outcome
from cutwatch.loadtest.results import Trial, summarise
from cutwatch.loadtest.search import PRECISION, most_machines
from cutwatch.loadtest.workloads import Recordings, Reference
from cutwatch.recordings.column import Column
from cutwatch.recordings.recording import Recording, Signal
from cutwatch.v1 import decision_pb2 as pb

JUDGED = Decision.of(pb.Decision(able_to_monitor=True))


@given(st.integers(0, 5000), st.integers(1, 5000), st.sampled_from([1.1, 2]))
def test_the_search_ends_just_under_the_capacity(capacity, start, growth):
    tried = []

    async def holds(machines):
        tried.append(machines)
        return machines <= capacity

    found, most = asyncio.run(most_machines(holds, start, 4096, growth)), min(capacity, 4096)
    assert most / (1 + PRECISION) <= found <= most and found in [0, *tried]
    assert len(set(tried)) == len(tried) and 1 <= min(tried) <= max(tried) <= 4096


def test_no_chunk_of_the_reference_repeats_or_is_shared():
    machines = [list(islice(Reference().chunks(number, 100), 300)) for number in (0, 1, 16)]
    assert {chunk.shape for chunks in machines for chunk in chunks} == {(100, 8)}
    assert len({chunk.tobytes() for chunks in machines for chunk in chunks}) == 900


def recording(start, seconds):
    fast, slow = (start + np.arange(seconds * hz, dtype=np.float32) / hz for hz in (1024, 2))
    signals = [Signal("fast", Column(fast), 1024), Signal("slow", Column(slow), 2)]
    return Recording(Path("a"), signals)


def test_recordings_loop_end_to_end_with_their_rates_abreast():
    chunks = list(islice(Recordings([recording(0, 3), recording(3, 2)]).chunks(1, 100), 200))
    fast, slow = (np.concatenate([chunk[name] for chunk in chunks]) for name in ("fast", "slow"))
    assert (len(fast), len(slow)) == (20 * 1024, 40)
    assert set(np.diff(fast) * 1024) == {1, 1 - 5 * 1024}
    assert np.abs((fast[::512] - slow + 2.5) % 5 - 2.5).max() <= 0.25


def test_recordings_past_the_limit_are_not_read(monkeypatch):
    monkeypatch.setattr(workloads, "MAX_HELD_BYTES", 4 * 1026 * 4)
    recordings = iter([recording(0, 3), recording(3, 3), recording(6, 3)])
    assert Recordings(recordings).duration_s == 4 and len(list(recordings)) == 1


def trial_of(latencies_ms, expected=None, machines=1):
    trial = Trial(machines, 1, expected or len(latencies_ms))
    for latency_ms in latencies_ms:
        trial.add_decision(JUDGED, 0, latency_ms / 1000)
    return trial


def test_percentiles_and_what_misses_a_goal():
    summary = summarise(trial_of(range(1001)))
    assert (summary.p50_ms, summary.p99_ms, summary.p999_ms, summary.max_ms) == (
        500,
        990,
        999,
        1000,
    )
    assert summary.shortfall(990) is None and "p99 is 990.0" in summary.shortfall(989)
    assert "1 decisions are missing" in summarise(trial_of([1], 2)).shortfall(50)
    assert "missing" in summarise(trial_of([], 2)).shortfall(50)


@pytest.mark.parametrize(("latencies_ms", "shown"), [([10, 90, 20, 60], 2), ([90, 80], 1)])
def test_a_search_shows_its_last_good_trial_or_else_its_last(latencies_ms, shown):
    outcome = Outcome("reference", goal_ms=50)
    for place, latency_ms in enumerate(latencies_ms):
        assert outcome.add(trial_of([latency_ms], machines=place)) == (latency_ms <= 50)
    assert outcome.summary.machines == shown
