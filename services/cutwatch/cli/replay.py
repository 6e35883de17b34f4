"""`cutwatch replay`: a recording, through the services."""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from cutwatch.cli.printing import event_text, print_decision, stderr, stdout
from cutwatch.cli.supervisor import run_until_stopped, running_services
from cutwatch.client import AsyncClient, AsyncStream, CutwatchError, Decision, Status
from cutwatch.client.packing import Samples
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.recording import Recording, RecordingError
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.plant import plant_for

RETRY_FOR_S = 30
INTERRUPTED = 130


@dataclass(frozen=True)
class Pace:
    chunk: int | None
    speed: float | None


def run(
    file: Path,
    gateway: str | None,
    models: Sequence[Path],
    machine: str | None,
    rate_hz: float | None,
    pace: Pace,
    as_json: bool,
) -> None:
    if bool(gateway) == bool(models):
        raise CutwatchError("Give either --gateway ADDR, or one or more --model BUNDLE.")
    if file.is_dir():
        raise RecordingError(f"{file} is a folder; replay takes one recording.")
    (entry,) = find_entries(file)
    recording = entry.read(rate_hz)

    async def to_gateway(address: str) -> None:
        async with AsyncClient(address) as client:
            name = machine or await _machine_for(client, recording, entry.cells.get("machine", ""))
            await _replay(client, name, recording, pace, as_json)

    async def to_own_services() -> None:
        (profile,) = plant_for([read_bundle(model) for model in models]).profiles.values()
        recording.samples_for(profile.settings.channels)  # a misfit shows before anything starts
        bundles = [bundle for bundle in (profile.quality, profile.anomaly, profile.wear) if bundle]
        settings = {
            "simulated": profile.settings.simulated,
            "bundles": {bundle.manifest.kind: str(bundle.path.resolve()) for bundle in bundles},
        }
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml") as config:
            content = {"profiles": {profile.name: settings}, "machines": {"*": profile.name}}
            json.dump(content, config, ensure_ascii=False)
            config.flush()
            async with running_services(Path(config.name), only_used=True) as addresses:
                await to_gateway(addresses.gateway)

    if not run_until_stopped(to_gateway(gateway) if gateway else to_own_services()):
        sys.exit(INTERRUPTED)


async def _machine_for(client: AsyncClient, recording: Recording, labelled: str) -> str:
    """The machine that the labels name, or else the only profile with the recording's channels."""
    machines = await client.machines()
    fitting = [m for m in machines if all(recording.has(channel.name) for channel in m.channels)]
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
    async with client.stream(machine, replay=True) as probe:
        samples, rate_hz = recording.samples_for(probe.channels), probe.channels[0].rate_hz
    if recording.rate_hz is None:
        stderr.print(f"{recording.path} states no rate; taking the model's {rate_hz:g} Hz.")
    duration_s = len(samples) / rate_hz
    console = stderr if as_json else stdout
    counts: Counter[Status] = Counter()
    simulated = False
    async with (
        client.stream(
            machine, replay=True, duration_s=duration_s, retry_for_s=RETRY_FOR_S
        ) as stream,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(_send(stream, samples, rate_hz, pace))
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


async def _send(stream: AsyncStream, samples: Samples, rate_hz: float, pace: Pace) -> None:
    chunk = pace.chunk or max(1, round(rate_hz * (stream.hop_s if pace.speed else 1)))
    clock = asyncio.get_running_loop().time
    started = clock()
    for start in range(0, len(samples), chunk):
        rows = samples[start : start + chunk]
        if pace.speed:
            await asyncio.sleep(started + (start + len(rows)) / rate_hz / pace.speed - clock())
        await stream.send(rows)
    stream.finish()
