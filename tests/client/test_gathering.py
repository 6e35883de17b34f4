import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.client.chunking import Chunker
from cutwatch.client.gathering import Gatherer
from cutwatch.client.packing import unpack
from cutwatch.v1.gateway_pb2 import Opened

OPENED = Opened(channels=[{"name": "x", "rate_hz": 1024}], hop_ms=100, max_chunk_bytes=2**22)


def hop_of(sample):
    return sample * 10 // 1024


@given(st.lists(st.tuples(st.integers(1, 150), st.sampled_from([0, 0, 0, 40])), max_size=30))
def test_no_hop_is_delayed_and_no_sample_context_or_time_moves(sends):
    chunker, gatherer = Chunker(OPENED), Gatherer(OPENED)
    sent, released, parts, position = [], [], {}, 0
    for length, skipped in sends:
        chunker.skip(skipped / 1024)
        start, position = position + skipped, position + skipped + length
        (chunk,) = chunker.chunks(chunker.arrange(np.arange(start, position)))
        chunk.context.part = parts[hop_of(start)] = str(start)
        chunk.blocks[0].first_time_ns = 10**18 + round(start / 1024 * 1e9)
        sent += range(start, position)
        released += gatherer.add(chunk)
        held = sent[sum(len(chunk.blocks[0].samples) // 4 for chunk in released) :]
        assert all(hop_of(sample) == hop_of(position) for sample in held)
    blocks = [(c.blocks[0], c.context.part) for c in released + gatherer.flush()]
    assert [sample for block, _ in blocks for sample in unpack(block.samples, 1)[:, 0]] == sent
    assert {hop_of(block.first_index): part for block, part in blocks} == parts
    for block, _ in blocks:
        assert unpack(block.samples, 1)[0, 0] == block.first_index
        assert abs(block.first_time_ns - 10**18 - block.first_index / 1024 * 1e9) < 2
