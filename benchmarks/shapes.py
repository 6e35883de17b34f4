"""Live loads that nothing was tuned on, each against its own networks in bare ONNX Runtime."""

import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peer import bare_seconds
from benchmarks.race.servers import cutwatch
from benchmarks.race.trials import print_row, run, trial
from cutwatch.runtime.trained import config_text, full_profile
from tests.support.networks import untrained_bundle

SECONDS = 8


class Shape(NamedTuple):
    channels: int
    rate_hz: int
    machines: int
    cnn: tuple[int, int] = (500, 100)
    lstm: tuple[int, int] = (50, 25)
    chunk_ms: int = 100
    joined: bool = True
    silent: int = 0


SHAPES = {
    "2 channels at 1 kHz": Shape(2, 1000, 70),
    "3 channels at 2 kHz": Shape(3, 2000, 40),
    "4 channels at 50 kHz": Shape(4, 50_000, 2),
    "The same, with steps of 1,250": Shape(4, 50_000, 35, cnn=(500, 1250), lstm=(50, 1250)),
    "Chunks of 10 ms, joined by the SDK": Shape(2, 1000, 70, chunk_ms=10),
    "Chunks of 10 ms, each sent": Shape(2, 1000, 40, chunk_ms=10, joined=False),
    "Chunks of 1 s": Shape(2, 1000, 70, chunk_ms=1000),
    "Windows of 200 and 30, steps of 75 and 35": Shape(2, 1000, 70, (200, 75), (30, 35)),
    "Windows of 2,000 and 200, steps of 100": Shape(2, 1000, 50, (2000, 100), (200, 100)),
    "930 more streams, open and silent": Shape(2, 1000, 70, silent=930),
}


class Noise:
    def __init__(self, shape):
        self._shape = shape

    def chunks(self, machine, chunk_ms):
        rng, rows = np.random.default_rng(machine), self._shape.rate_hz * chunk_ms // 1000
        while True:
            yield rng.random((rows, self._shape.channels), np.float32)


def without_joining(open_stream):
    """As a client in another language sends."""

    @asynccontextmanager
    async def opened(number):
        async with open_stream(number) as stream:
            stream._gatherer._gathers = False
            yield stream

    return opened


async def measure(name, shape, folder):
    bundles = [
        untrained_bundle(folder / kind, kind, shape.channels, *windowing, shape.rate_hz)[1]
        for kind, windowing in (("cnn", shape.cnn), ("roughlstm", shape.lstm))
    ]
    (config := folder / "cutwatch.yaml").write_text(config_text(full_profile(bundles)))
    signal = next(Noise(shape).chunks(0, 5000))
    bare_ms = 1000 * sum(bare_seconds(bundle, signal) for bundle in bundles) / 50
    async with cutwatch(config=config) as (open_stream, usage), AsyncExitStack() as held:
        for number in range(shape.silent):
            await held.enter_async_context(open_stream(shape.machines + number))
        server = open_stream if shape.joined else without_joining(open_stream), usage
        result = await trial(server, shape.machines, SECONDS, 1, shape.chunk_ms, Noise(shape))
    cpu_ms = result.servers.cpu_ms_per_decision
    print_row(
        name,
        shape.machines,
        f"{result.p50_ms:.1f} / {result.p99_ms:.1f} ms",
        f"{cpu_ms:.2f} ms ({cpu_ms / bare_ms:.1f}x)",
        f"{result.servers.memory_mb:.0f} MB",
        result.missing + result.unjudged,
    )


async def main():
    print_row("Load", "Machines", "p50 / p99", "CPU a decision", "Memory", "Missing or unjudged")
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            await measure(name, shape, Path(folder))


if __name__ == "__main__":
    run(main)
