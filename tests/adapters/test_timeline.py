"""Counters, clocks, and the join of several sources."""

import asyncio
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cutwatch.adapters.mtconnect.items import Items
from cutwatch.adapters.polling import poll_blocks
from cutwatch.adapters.troubles import WiringError
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.signal_pb2 import EXECUTION_STATE_OFF

X = {"blocks": [{"at": "x", "channels": ["x"]}]}
X_AND_Y = {"blocks": [{"at": name, "channels": [name]} for name in "xy"]}


def ramp(block, length=100):
    return np.arange(block * length, (block + 1) * length, dtype=np.float32)[:, None]


def feed(bench, source, blocks, pause_s=0.1, counter=lambda block: block):
    for block in blocks:
        bench.wait(pause_s)
        source.take(ramp(block), counter(block))


def runs_of(column):
    """The first and last value of each stretch without a gap. No stretch may hide a jump."""
    pieces = np.split(column, np.flatnonzero(np.diff(np.isnan(column))) + 1)
    pieces = [piece for piece in pieces if not np.isnan(piece[0])]
    assert all((np.diff(piece) == 1).all() for piece in pieces)
    return [(piece[0], piece[-1]) for piece in pieces]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    wrap=st.sampled_from(
        [(2**8, 0), (2**15, 0), (2**16, 2**15), (2**32, 0), (2**64, 0), (1000, 0)]
    ),
    counts=st.sampled_from(["blocks", "samples"]),
    length=st.integers(7, 60),
    fates=st.lists(st.sampled_from([1, 1, 1, 1, 0, 2]), min_size=20, max_size=60),
)
def test_each_sample_lands_at_its_index_and_a_lost_one_is_a_gap(bench, wrap, counts, length, fates):
    (wraps_at, below_zero), step = wrap, length if counts == "samples" else 1
    blocks = {"counts": counts, "counter_wraps_at": 1000 if wraps_at == 1000 else None}
    (source,) = bench.wire({"blocks": [X["blocks"][0] | blocks]}, {"x": 1000})
    fates = [1, *(fate or place % 2 for place, fate in enumerate(fates)), 1]
    for block, times in enumerate(fates):
        bench.wait(length / 1000)
        for _ in range(times):
            source.take(ramp(block, length), ((block - 9) * step) % wraps_at - below_zero)
    expected = np.where(np.repeat(fates, length), np.arange(len(fates) * length), np.nan)
    np.testing.assert_array_equal(bench.samples(1000)[:, 0], expected[: len(expected) // 100 * 100])


@pytest.mark.parametrize(
    ("pause_s", "restart"), [(0.1, -50), (3, -50), (60, 7000), (0.8, 0), (30, 0)]
)
def test_a_device_that_pauses_or_starts_again_is_soon_current_after_a_gap(bench, pause_s, restart):
    (source,) = bench.wire(X, {"x": 1000})
    began_s = bench.now_s
    feed(bench, source, range(50))
    bench.wait(pause_s)
    feed(bench, source, range(50, 100), counter=lambda block: block + restart)
    *_, (first, last) = runs = runs_of(bench.samples(1000)[:, 0])
    assert len(runs) == 2 and first <= 6300 and last == 9999
    assert len(bench.chunks) / 10 == pytest.approx(bench.now_s - began_s, abs=0.11)
    assert bench.chunks[-1].waited_us < 1000
    dated = [b for chunk in bench.chunks for b in chunk.blocks if b.first_time_ns][-1]
    assert dated.first_time_ns / 1e9 == pytest.approx(
        bench.unix_s - (len(bench.chunks) * 100 - dated.first_index) / 1000
    )


def test_a_backlog_is_sent_with_its_age_or_not_at_all(bench):
    (source,) = bench.wire(X, {"x": 1000})
    feed(bench, source, range(20))
    bench.wait(5)
    assert bench.machine.current().reasons[0].code == pb.REASON_CODE_NO_SIGNAL
    feed(bench, source, range(20, 70), pause_s=0.0001)
    feed(bench, source, range(70, 80))
    samples = bench.samples(1000)[:, 0]
    (_, _), (first, last) = runs_of(samples)
    assert 4800 <= first <= 5100 and samples[-1] == last == len(samples) - 1
    assert bench.chunks[55].waited_us == pytest.approx(1.4e6, abs=3e4)


@pytest.mark.parametrize("rate_hz", [500, 1100])
def test_a_wrong_rate_becomes_a_gap_and_is_named(bench, rate_hz):
    (source,) = bench.wire(X, {"x": 1000})
    feed(bench, source, range(round(0.16 * rate_hz)), pause_s=100 / rate_hz)
    assert np.isnan(bench.samples(1000)[-1000:]).all()
    assert f"come at {rate_hz} Hz" in bench.machine.current().reasons[0].text
    feed(bench, source, range(200, 330))
    assert bench.samples(1000)[-1, 0] == 32999


@pytest.mark.parametrize("drift", [0.002, -0.002])
def test_two_devices_whose_clocks_drift_apart_stay_abreast(bench, drift):
    sources = bench.wire(X_AND_Y, {"x": 1000, "y": 1000})
    arrivals = [
        (0.1 * (1 + drift * which) * block, which, block)
        for which in (0, 1)
        for block in range(3000)
    ]
    began_s = bench.now_s
    for time_s, which, block in sorted(arrivals)[:-20]:
        bench.wait(began_s + time_s - bench.now_s)
        sources[which].take(ramp(block), block)
    x, y = bench.samples(1000).T
    assert len(runs_of(x)) == 1 and 1 < len(runs_of(y)) < 6 and np.isnan(y).mean() < 0.005
    assert np.nanmax(abs(y * (1 + drift) - x)) < 400


def test_time_series_of_one_device_line_up_however_they_arrive(bench):
    bench.wire(
        {"series": {"x": "x", "y": "y"}},
        {"x": 1000, "y": 1000},
        {"protocol": "shdr", "address": "a:1"},
    )
    items = Items([bench.port])
    for block in range(40):
        stamp = datetime.fromtimestamp(block / 10 + 3600 * (block < 20), UTC).isoformat()
        for name, pause_s in zip("xy", (0.03, 0.07), strict=True):
            bench.wait(pause_s)
            items.take(name, stamp, " ".join(map(str, ramp(block)[:, 0])), "1000")
    x, y = bench.samples(1000).T
    np.testing.assert_array_equal(x, y)
    assert runs_of(x) == [(0, 1999), (2000, 3999)]


@pytest.mark.parametrize(("state", "while_silent"), [("off", EXECUTION_STATE_OFF), ("running", 0)])
def test_a_machine_that_is_switched_off_rests_until_it_sends_again(bench, state, while_silent):
    (source,) = bench.wire(X | {"context": {"execution": "e"}}, {"x": 1000})
    bench.tags["execution"].take(state)
    feed(bench, source, range(10))
    bench.port.lose("no power")
    bench.wait(20)
    assert [*bench.contexts().values()][-1].execution == while_silent
    feed(bench, source, range(10), counter=lambda block: 10**6 + block)
    assert not [*bench.contexts().values()][-1].execution


def test_a_silent_source_does_not_hold_up_another(bench):
    x, y = bench.wire(X_AND_Y, {"x": 1000, "y": 500})
    for block in range(60):
        feed(bench, x, [block])
        if block < 10:
            y.take(ramp(block, 50), block)
    assert runs_of(bench.samples(1000)[:, 0]) == [(0, 5999)] and not bench.chunks[-1].waited_us
    assert runs_of(bench.samples(500)[:, 0]) == [(0, 499)]


def test_context_and_slow_values_join_the_samples_of_their_time(bench):
    state = {"at": "e", "map": {0: False}}
    wiring = X | {"channels": {"load": "l"}, "context": {"tool": "t", "execution": state}}
    (source,) = bench.wire(wiring, {"load": 2, "x": 1000})
    bench.tags["tool"].take(1.0)
    bench.tags["load"].take(10)
    for second in range(3):
        bench.wait(0.35)
        if second == 1:
            bench.tags["load"].take(20)
        bench.wait(0.6)
        if second == 1:
            bench.tags["tool"].take("2", bench.unix_s - 0.5)
        if second == 2:
            bench.tags["load"].take(None)
            bench.tags["execution"].take(0.0, bench.unix_s - 3600)  # its clock has stepped
        bench.wait(0.05)
        source.take(ramp(second, 1000), second)
    contexts = bench.contexts()
    assert {hop: context.tool for hop, context in contexts.items()} == {0: "1", 14: "2", 29: "2"}
    assert contexts[29].execution == EXECUTION_STATE_OFF
    assert bench.samples(2)[:, 0].tolist() == [10, 10, 10, 20, 20, 20]
    bench.wait(1)
    source.take(ramp(3, 1000), 3)
    assert np.isnan(bench.samples(2)[6:]).all()


@pytest.mark.parametrize(("delay_s", "hop"), [(0, 20), (1, 12)])
def test_samples_can_wait_for_context_that_comes_late(bench, delay_s, hop):
    (source,) = bench.wire(X | {"context": {"part": "p"}}, {"x": 1000}, context_delay_s=delay_s)
    feed(bench, source, range(20))
    bench.tags["part"].take("A", bench.unix_s - 0.75)
    feed(bench, source, range(20, 40))
    assert [at for at, context in bench.contexts().items() if context.part] == [hop]
    assert max(chunk.waited_us for chunk in bench.chunks) < 1000


@pytest.mark.parametrize(
    ("wiring", "rates", "words"),
    [
        (X, {"x": 1000, "y": 1000}, "also needs these channels: y"),
        ({"channels": {"x": "x"}}, {"x": 1000}, "must come in `blocks`"),
        ({"blocks": [{"at": "t", "channels": ["x", "y"]}]}, {"x": 1, "y": 2}, "differ in rate"),
        (X, {"x": 2e7}, "too large"),
    ],
)
def test_inputs_must_fit_the_profile(bench, wiring, rates, words):
    with pytest.raises(WiringError, match=words):
        bench.wire(wiring, rates)


@pytest.mark.parametrize(
    ("slots", "expected"), [(1, [1, 3, 7, -500]), (4, [1, 2, 3, 5, 6, 7, -500])]
)
def test_a_block_that_is_overwritten_while_it_is_read_is_dropped(bench, slots, expected):
    blocks = {"channels": ["x"], "at": 0, "counter": 900, "samples": 1, "slots": slots}
    (source,) = bench.wire(
        {"blocks": [blocks]}, {"x": 1000}, {"protocol": "modbus", "address": "a:1"}
    )
    # The counter wraps at the third block, moves on while the second and the fourth are read,
    # and at last starts again.
    newest, during, taken = 0, {2: 3, 4: 7}, []
    source.take = lambda rows, counter: taken.append(rows)
    looks = iter([0, 1, 2, 4, -500])

    async def read_counter():
        nonlocal newest
        newest = next(looks, None) or (newest and 1 / 0)
        return (newest - 3) % 2**16

    async def read_slot(slot):
        nonlocal newest
        newest = during.pop(newest, newest)
        return max(n for n in range(-999, newest + 1) if (n - 3) % slots == slot), (
            newest - 3
        ) % 2**16

    with pytest.raises(ZeroDivisionError):
        asyncio.run(poll_blocks(source, read_counter, read_slot))
    assert taken == expected
