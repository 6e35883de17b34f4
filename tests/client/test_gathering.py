import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.client.chunking import Chunker
from cutwatch.client.gathering import JOINED_BYTES, Gatherer, joined_chunks
from cutwatch.client.packing import pack, unpack
from cutwatch.v1.gateway_pb2 import Opened
from cutwatch.v1.signal_pb2 import SampleBlock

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


@given(st.lists(st.tuples(st.sampled_from([10, 1000]), st.integers(0, 1), st.integers(0, 40_000))))
def test_joined_chunks_hold_every_sample_at_its_index(pieces):
    def by_index(blocks):
        runs = {10: [], 1000: []}
        for block in blocks:
            values = np.frombuffer(block.samples, "<f4")
            assert np.array_equal(values, block.first_index + np.arange(len(values)))
            runs[block.rate_hz] += [values]
        return [np.concatenate([[], *run]).tobytes() for run in runs.values()]

    blocks, ends = [], {10: 0, 1000: 0}
    for rate_hz, gap, rows in pieces:
        first = ends[rate_hz] + gap
        ends[rate_hz], samples = first + rows, pack(first + np.arange(rows))
        blocks.append(
            SampleBlock(rate_hz=rate_hz, first_index=first, channel_count=1, samples=samples)
        )
    chunks = list(joined_chunks(blocks))
    assert by_index(block for chunk in chunks for block in chunk.blocks) == by_index(blocks)
    assert all(0 < chunk.ByteSize() < JOINED_BYTES + 100 for chunk in chunks)
    assert len(chunks) <= sum(gap for _, gap, _ in pieces) + 1 + sum(ends.values()) // 20_000
