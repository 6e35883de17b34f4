"""An adapter's core with no connections, on a clock that the test moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from cutwatch.adapters import assembler, blocks, machine, port, tags
from cutwatch.adapters.config import AdapterFile
from cutwatch.adapters.files import table
from cutwatch.adapters.running import Plant
from cutwatch.client.packing import unpack
from cutwatch.v1.gateway_pb2 import Opened

UNIX_S = 1_800_000_000


class Bench:
    def __init__(self):
        self.now_s, self.is_connected = 1000.0, True

    def wire(self, wiring, rates, connection=None, **settings):
        connection = connection or {"protocol": "mqtt", "address": "127.0.0.1:1"}
        connections = {"bus": connection | {"machines": {"m": wiring}}}
        self.config = AdapterFile(connections=connections, **settings)
        (self.port,) = Plant(self.config, may_write=True).ports
        self.machine, self.chunks = self.port.machine, []
        self.tags = {tag.name: tag for tag in self.port.tags}
        channels = [{"name": name, "rate_hz": rate_hz} for name, rate_hz in rates.items()]
        self.opened = Opened(profile="p", channels=channels, hop_ms=100, max_chunk_bytes=2**22)
        self.machine.attach(self)
        self.port.link.clear()
        return self.port.sources

    def put(self, chunk):
        self.chunks.append(chunk)

    def wait(self, seconds):
        for _ in range(ticks := max(1, round(seconds / 0.05))):
            self.now_s += seconds / ticks
            self.machine.tick()

    @property
    def unix_s(self):
        return UNIX_S + self.now_s

    def samples(self, rate_hz):
        """NaN where there is a gap."""
        found = [b for chunk in self.chunks for b in chunk.blocks if b.rate_hz == rate_hz]
        whole = np.empty((0, found[0].channel_count), np.float32)
        pieces, end = [whole], 0
        for block in found:
            rows = unpack(block.samples, block.channel_count)
            pieces += [np.full((block.first_index - end, block.channel_count), np.nan), rows]
            end = block.first_index + len(rows)
        return np.concatenate(pieces)

    def contexts(self):
        return {hop: c.context for hop, c in enumerate(self.chunks) if c.HasField("context")}


@pytest.fixture
def bench(monkeypatch):
    made = Bench()
    clock = SimpleNamespace(
        monotonic=lambda: made.now_s,
        time=lambda: made.unix_s,
        time_ns=lambda: round(made.unix_s * 1e9),
    )
    for module in (assembler, blocks, machine, port, table, tags):
        monkeypatch.setattr(module, "time", clock)
    return made
