"""`cutwatch record`: a live machine's cuts, as a data set."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from pathlib import Path

from cutwatch.cli.printing import stderr
from cutwatch.cli.stopping import run_until_stopped
from cutwatch.client import AsyncClient
from cutwatch.common.settings import validated
from cutwatch.recordings.datasets import LABELS
from cutwatch.runtime.bundles import check_free
from cutwatch.runtime.profile import Signals
from cutwatch.training.recorder import Recorder
from cutwatch.v1.gateway_pb2 import SubscribeResponse

# A subscriber is not told when the machine's stream ends.
SILENCE_S = 5


def run(
    machine: str, out: Path, gateway: str, tls: Path | None, cuts: int | None, seconds: float | None
) -> None:
    check_free(out)

    async def record() -> None:
        async with (
            AsyncClient(gateway, tls) as client,
            aclosing(client.follow(machine, with_samples=True)) as responses,
        ):
            signals = validated(Signals, json.loads((await anext(responses)).signals_json), gateway)
            recorder = Recorder(out, signals, cuts, _announce)
            stderr.print(f"Recording {machine} in {out}. Ctrl-C stops it.")
            try:
                with suppress(TimeoutError):
                    silence_s = SILENCE_S + signals.hop_ms / 1000
                    await asyncio.wait_for(_feed(recorder, responses, silence_s), seconds)
            finally:
                recorder.close()
                stderr.print(f"Saved {recorder.saved} cuts. Enter your findings in {out / LABELS}.")

    run_until_stopped(record())


async def _feed(
    recorder: Recorder, responses: AsyncIterator[SubscribeResponse], silence_s: float
) -> None:
    coming = asyncio.ensure_future(anext(responses, None))
    try:
        while not recorder.is_full:
            await asyncio.wait([coming], timeout=silence_s)
            if not coming.done():
                recorder.close()
                continue
            if (response := coming.result()) is None:
                return
            recorder.add(response)
            coming = asyncio.ensure_future(anext(responses, None))
    finally:
        coming.cancel()
        await asyncio.wait([coming])


def _announce(row: dict[str, str]) -> None:
    stderr.print(f"  {row['file']}  {row['seconds']:>6} s  {row['note']}".rstrip())
