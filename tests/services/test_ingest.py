from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.client.packing import pack, unpack
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.profile import Channel
from cutwatch.signal_ingest.servicer import Ingester
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.signal_ingest_pb2 import IngestJob
from cutwatch.v1.signal_pb2 import SampleBlock

X = np.random.default_rng(0).standard_normal(700).astype(np.float32)


def ingest(pieces, rate_hz=1000, **channel):
    layout = Layout([Channel(name="x", rate_hz=rate_hz, **channel)], 100)
    ingester, state, samples, faults = Ingester(layout), None, b"", {}
    for first, values in pieces:
        block = SampleBlock(
            rate_hz=rate_hz, first_index=first, channel_count=1, samples=pack(values)
        )
        result = ingester.ingest(IngestJob(state=state, blocks=[block]))
        assert not result.HasField("refusal") and not result.more
        state, samples = result.state, samples + b"".join(result.samples)
        faults |= {fault.hop: fault.reason.code for fault in result.faults}
    return unpack(samples, 1)[:, 0], faults, layout.fastest


@given(
    st.sampled_from([7, 10, 300, 333.3, 1024]), st.sets(st.integers(1, 699), max_size=12), st.data()
)
def test_hops_hold_what_came_and_mark_what_did_not(rate_hz, cuts, data):
    expected, pieces = X.copy(), []
    for start, end in pairwise(sorted({0, *cuts, len(X)})):
        copies = data.draw(st.integers(int(end == len(X)), 2))
        pieces += [(start, X[start:end])] * copies
        expected[start:end] = X[start:end] if copies else np.nan
    samples, faults, group = ingest(pieces, rate_hz)
    hops = range(int(len(X) * 10 / rate_hz))
    np.testing.assert_array_equal(samples, expected[: group.edge(len(hops))])
    lost = [h for h in hops if np.isnan(expected[group.start(h) : group.edge(h + 1)]).any()]
    assert faults == dict.fromkeys(lost, pb.REASON_CODE_GAP)


DEAD, CLIPPED = pb.REASON_CODE_SENSOR_DEAD, pb.REASON_CODE_SENSOR_CLIPPED


@pytest.mark.parametrize(
    ("values", "channel", "fault"),
    [
        (0.3 * X, {"noise_floor": 1}, None),
        (500 + 0.01 * X, {"noise_floor": 1}, DEAD),
        (0.01 * X, {"noise_floor": 1, "gain": 100}, None),
        (0.01 * X, {}, None),
        (0 * X + 5, {}, DEAD),
        (0 * X, {"noise_floor": 0}, None),
        (0 * X, {"kind": "held", "range": [0, 100], "noise_floor": 1}, None),
        (0 * X - 1, {"kind": "held", "range": [0, 100]}, CLIPPED),
        (np.clip(X, -9, 1), {"range": [-9, 1]}, CLIPPED),
        (X, {"range": [-9, 9], "offset": 8}, CLIPPED),
    ],
)
def test_sensor_faults(values, channel, fault):
    assert ingest([(0, values[:100])], **channel)[1].get(0) == fault
