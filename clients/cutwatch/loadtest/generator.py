"""Sends each chunk when it is due, whatever has come back, and times each decision."""

import asyncio
import contextlib
import gc
import math
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

import numpy as np

from cutwatch.client import AsyncStream, CutReport, Decision, MisuseError
from cutwatch.client.chunking import Signals
from cutwatch.loadtest.results import Trial
from cutwatch.loadtest.usage import Usage
from cutwatch.loadtest.workloads import Workload

Opener = Callable[[int], AbstractAsyncContextManager[AsyncStream]]
"""Opens the stream of a machine, by its number."""

# A decision that has not come this long after the end is missing.
PATIENCE_S = 5


@dataclass(frozen=True)
class Load:
    machines: int
    seconds: float
    warm_up_s: float = 5
    """Not measured. Machines join at random moments within it, so their cuts end apart."""
    chunk_ms: int = 100


def precise_loop() -> asyncio.AbstractEventLoop:
    """The usual loops round each wait up to a millisecond, which would count as latency."""
    return asyncio.SelectorEventLoop(selectors.SelectSelector())


async def run_trial(
    open_stream: Opener, workload: Workload, load: Load, usage: Usage | None = None
) -> Trial:
    signals = [workload.chunks(number, load.chunk_ms) for number in range(load.machines)]
    trial = Trial(load.machines, load.seconds)
    with _no_full_collections(), contextlib.suppress(_Abandoned):
        async with AsyncExitStack() as opened:
            streams = [
                await opened.enter_async_context(open_stream(n)) for n in range(len(signals))
            ]
            if round(load.seconds / streams[0].hop_s) < 1:
                raise MisuseError(f"A trial must last a hop, which is {streams[0].hop_s:g} s.")
            rng, now = np.random.default_rng(0), time.monotonic()
            joins = now + rng.uniform(0, max(load.warm_up_s, load.chunk_ms / 1000), len(streams))
            start = joins.max() + (streams[0].first_hop + 1) * streams[0].hop_s
            machines = [
                _Machine(stream, chunks, load, float(joined), float(start), trial)
                for stream, chunks, joined in zip(streams, signals, joins, strict=True)
            ]
            try:
                async with (
                    asyncio.timeout_at(max(m.last_due for m in machines) + PATIENCE_S),
                    asyncio.TaskGroup() as tasks,
                ):
                    for machine in machines:
                        tasks.create_task(machine.send())
                        tasks.create_task(machine.receive())
                    tasks.create_task(_count_usage(trial, start, usage))
            except TimeoutError:
                raise _Abandoned from None
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
    return trial


class _Abandoned(Exception):
    """Drops the streams, which would otherwise be waited for."""


@contextlib.contextmanager
def _no_full_collections() -> Iterator[None]:
    """One that walked all older objects would show as a stall of the gateway."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


async def _count_usage(trial: Trial, start: float, usage: Usage | None) -> None:
    await asyncio.sleep(start - time.monotonic())
    own_s, theirs_s = time.process_time(), usage.cpu_s() if usage else {}
    await asyncio.sleep(start + trial.seconds - time.monotonic())
    trial.generator_cpu_s = time.process_time() - own_s
    if usage:
        trial.server_cpu_s = {n: s - theirs_s.get(n, 0) for n, s in usage.cpu_s().items()}
        trial.server_bytes = await asyncio.to_thread(usage.memory_bytes)


class _Machine:
    def __init__(
        self,
        stream: AsyncStream,
        chunks: Iterator[Signals],
        load: Load,
        joined: float,
        start: float,
        trial: Trial,
    ) -> None:
        """The first sample is taken at `joined`, and hops that end from `start` on are measured."""
        self._stream, self._chunks, self._trial = stream, chunks, trial
        self._joined, self._start = joined, start
        self._hop_ms, self._chunk_ms = round(1000 * stream.hop_s), load.chunk_ms
        first = max(stream.first_hop, math.ceil((start - joined) / stream.hop_s) - 1)
        self._hops = range(first, first + round(load.seconds / stream.hop_s))
        self._last_chunk = self._chunk_of(self._hops[-1])
        self.last_due = self._due(self._last_chunk)
        trial.expected += len(self._hops)

    def _chunk_of(self, hop: int) -> int:
        """The chunk that holds a hop's last sample."""
        return -(-(hop + 1) * self._hop_ms // self._chunk_ms) - 1

    def _due(self, chunk: int) -> float:
        return self._joined + (chunk + 1) * self._chunk_ms / 1000

    async def send(self) -> None:
        await self._stream.tool_replaced()  # so that no earlier trial's wear verdict lingers
        for number in range(self._last_chunk + 1):
            chunk, due = next(self._chunks), self._due(number)
            await asyncio.sleep(due - time.monotonic())
            if due >= self._start:
                self._trial.lags_ms.append(1000 * (time.monotonic() - due))
            await self._stream.send(chunk)
        # Ending a stream ends its cut, and all at once they would hold up the last decisions.
        await asyncio.sleep(self._start + self._trial.seconds + 0.5 - time.monotonic())
        self._stream.finish()

    async def receive(self) -> None:
        while output := await self._stream.receive():
            if isinstance(output, Decision) and output.hop in self._hops:
                due = self._due(self._chunk_of(output.hop))
                self._trial.add_decision(output, due - self._start, time.monotonic() - due)
            elif isinstance(output, CutReport) and output.hops.stop in self._hops:
                self._trial.add_cut(output)
