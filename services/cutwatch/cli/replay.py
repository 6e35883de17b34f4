"""`cutwatch replay`: a recording, through the services."""

import asyncio
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from cutwatch.cli.connecting import fitter_for, fitting_machines
from cutwatch.cli.options import Serving
from cutwatch.cli.printing import event_text, print_decision, stderr, stdout
from cutwatch.cli.stopping import INTERRUPTED, run_until_stopped
from cutwatch.cli.supervisor import running_services
from cutwatch.client import AsyncClient, AsyncStream, CutwatchError, Decision, Status
from cutwatch.recordings.column import BLOCK_SAMPLES
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.recording import Recording
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.engines import quickest_for
from cutwatch.runtime.trained import temporary_config
from cutwatch.training.corpus import Reader
from cutwatch.training.job import Job
from cutwatch.training.matching import matched

RETRY_FOR_S = 30


@dataclass(frozen=True)
class Pace:
    chunk: int | None
    speed: float | None


def run(
    file: Path,
    gateway: str | None,
    tls: Path | None,
    models: Sequence[Path],
    machine: str | None,
    rate_hz: float | None,
    pace: Pace,
    as_json: bool,
) -> None:
    if bool(gateway) == bool(models):
        raise CutwatchError("Give either --gateway ADDR, or one or more --model BUNDLE.")
    if tls and not gateway:
        raise CutwatchError("--tls needs --gateway ADDR.")
    if file.is_dir():
        raise RecordingError(f"{file} is a folder; replay takes one recording.")
    (entry,) = find_entries(file)
    recording = Reader(Job(file, rate_hz=rate_hz)).read(entry)

    async def to_gateway(address: str, recording: Recording) -> None:
        async with AsyncClient(address, tls) as client:
            name = machine or await _machine_for(client, recording, entry.cell("machine"))
            await _replay(client, name, recording, pace, as_json)

    async def to_own_services() -> None:
        profile, fitted = matched([read_bundle(model) for model in models], recording)
        with temporary_config(profile) as config:
            serving = Serving(runtime=quickest_for([file]).name)
            async with running_services(config, serving=serving, only_used=True) as running:
                await to_gateway(running.gateway, fitted)

    if not run_until_stopped(to_gateway(gateway, recording) if gateway else to_own_services()):
        sys.exit(INTERRUPTED)


async def _machine_for(client: AsyncClient, recording: Recording, labelled: str) -> str:
    """The machine that the labels name, or else the only profile with the recording's channels."""
    machines = await client.machines()
    fitting = fitting_machines(machines, recording)
    if labelled and any(fnmatchcase(labelled, machine.name) for machine in fitting):
        return labelled
    if len({machine.profile for machine in fitting}) == 1:
        return fitting[0].name.replace("*", "replay")
    names = ", ".join(machine.name for machine in (fitting or machines)[:10])
    cause = "Several profiles fit" if fitting else "No profile fits"
    raise CutwatchError(f"{cause} the channels of {recording.path}; give --machine: {names}.")


async def _replay(
    client: AsyncClient, machine: str, recording: Recording, pace: Pace, as_json: bool
) -> None:
    fit = await fitter_for(client, machine)
    recording = fit(recording)
    for note in recording.notes:
        stderr.print(note)
    duration_s = recording.duration_s
    console = stderr if as_json else stdout
    counts: Counter[Status] = Counter()
    simulated = False
    async with (
        client.stream(
            machine, replay=True, duration_s=duration_s, retry_for_s=RETRY_FOR_S
        ) as stream,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(_send(stream, recording, pace))
        async for output in stream.outputs():
            if isinstance(output, Decision):
                counts[output.status] += 1
                simulated |= output.message.simulated
                if as_json:
                    print_decision(output)
            else:
                console.print(event_text(output, stream.hop_s))
    if not counts:
        raise RecordingError(f"{recording.path} is shorter than one window, at {duration_s:g} s.")
    tally = ", ".join(f"{counts[status]} {status.name}" for status in Status if counts[status])
    console.print(f"{counts.total()} decisions on {duration_s:.1f} s: {tally}.")
    if simulated:
        stderr.print("These verdicts come from a profile for simulated machines.")


async def _send(stream: AsyncStream, recording: Recording, pace: Pace) -> None:
    fastest = max(stream.channels, key=lambda channel: channel.rate_hz)
    chunk = pace.chunk or max(1, round(fastest.rate_hz * (stream.hop_s if pace.speed else 1)))
    clock = asyncio.get_running_loop().time
    started, sent_s = clock(), 0.0
    for piece in recording.pieces(min(chunk, BLOCK_SAMPLES)):
        sent_s += piece if isinstance(piece, float) else len(piece[fastest.name]) / fastest.rate_hz
        if pace.speed:
            await asyncio.sleep(started + sent_s / pace.speed - clock())
        if isinstance(piece, float):
            stream.skip(piece)
        else:
            await stream.send(piece)
    stream.finish()
