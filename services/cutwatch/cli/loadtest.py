"""`cutwatch loadtest`: latency under load, and how many machines a deployment holds."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from cutwatch.cli import loadtest_view
from cutwatch.cli.connecting import fitter_for, fitting_machines
from cutwatch.cli.printing import print_json, stderr
from cutwatch.cli.stopping import INTERRUPTED, run_until_stopped
from cutwatch.cli.supervisor import running_services
from cutwatch.cli.up import Served
from cutwatch.client import AsyncClient, AsyncStream, CutwatchError
from cutwatch.loadtest.generator import Load, precise_loop, run_trial
from cutwatch.loadtest.outcome import Outcome, latency_words
from cutwatch.loadtest.search import most_machines
from cutwatch.loadtest.usage import Usage
from cutwatch.loadtest.workloads import Recordings, Reference, Workload
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.recording import Recording
from cutwatch.runtime import limits
from cutwatch.runtime.bundles import check_new
from cutwatch.training.corpus import Reader
from cutwatch.training.job import Job

REFERENCE = "reference"
DEFAULT_GOAL_MS = 50


@dataclass(frozen=True)
class Target:
    gateway: str | None
    tls: Path | None
    served: Served
    """What to start where no gateway is given."""


@dataclass(frozen=True)
class Source:
    workload: str
    machine: str | None
    rate_hz: float | None


@dataclass(frozen=True)
class Aim:
    goal_ms: float | None
    find_max: bool


def run(
    target: Target, source: Source, load: Load, aim: Aim, report: Path | None, as_json: bool
) -> None:
    if target.gateway and (target.served.config or target.served.models):
        raise CutwatchError("Give either --gateway ADDR, or --config or --model to start services.")
    if target.tls and not target.gateway:
        raise CutwatchError("--tls needs --gateway ADDR.")
    if source.machine and "*" not in source.machine:
        raise CutwatchError("--machine must hold a *, so that no real machine's stream is taken.")
    if load.machines > limits.MAX_STREAMS:
        raise CutwatchError(f"--machines must be at most {limits.MAX_STREAMS}, a gateway's limit.")
    if report:
        check_new(report)
    goal_ms = aim.goal_ms or (DEFAULT_GOAL_MS if aim.find_max else None)
    outcome = Outcome(source.workload, goal_ms)
    work = _measure(target, source, load, aim.find_max, outcome)
    if not run_until_stopped(work, precise_loop):
        sys.exit(INTERRUPTED)
    if as_json:
        print_json(_as_json(outcome))
    loadtest_view.show(outcome, as_json)
    if report:
        from cutwatch.training.report.load import render

        report.write_text(render(outcome), encoding="utf-8")
        stderr.print(f"Wrote {report}.")
    if outcome.shortfall:
        sys.exit(1)


async def _measure(
    target: Target, source: Source, load: Load, find_max: bool, outcome: Outcome
) -> None:
    recordings = None if source.workload == REFERENCE else _read(source)
    async with _connected(target) as (client, usage):
        pattern, workload = await _prepare(client, source, recordings)
        outcome.simulated = workload.simulated

        def open_stream(number: int) -> AbstractAsyncContextManager[AsyncStream]:
            return client.stream(_name(pattern, number), channels=workload.channels)

        async def holds(machines: int) -> bool:
            stderr.print(f"Machines: {machines}. Measuring {load.seconds:g} s after a warm-up.")
            trial = await run_trial(open_stream, workload, replace(load, machines=machines), usage)
            held = outcome.add(trial)
            if find_max:
                stderr.print(f"  {latency_words(outcome.summaries[-1])}")
            return held

        if find_max:
            outcome.max_machines = await most_machines(holds, load.machines, limits.MAX_STREAMS)
        else:
            await holds(load.machines)


@asynccontextmanager
async def _connected(target: Target) -> AsyncIterator[tuple[AsyncClient, Usage | None]]:
    if target.gateway:
        async with AsyncClient(target.gateway, target.tls) as client:
            yield client, None
        return
    with target.served.file() as config:
        async with running_services(config) as running, AsyncClient(running.gateway) as client:
            yield client, Usage(running.pids)


def _read(source: Source) -> Iterator[Recording]:
    data = Path(source.workload)
    return map(Reader(Job(data, rate_hz=source.rate_hz)).read, find_entries(data))


async def _prepare(
    client: AsyncClient, source: Source, recordings: Iterator[Recording] | None
) -> tuple[str, Workload]:
    """The pattern of the machines' names, and what they send."""
    if recordings is None:
        return source.machine or f"{REFERENCE}-*", Reference()
    first = next(recordings)
    pattern = source.machine or await _only_pattern(client, first)
    fit = await fitter_for(client, _name(pattern, 0))
    return pattern, Recordings(map(fit, chain([first], recordings)))


async def _only_pattern(client: AsyncClient, recording: Recording) -> str:
    families = [machine for machine in await client.machines() if "*" in machine.name]
    fitting = fitting_machines(families, recording)
    if len({machine.profile for machine in fitting}) == 1:
        return fitting[0].name
    if fitting:
        names = ", ".join(machine.name for machine in fitting[:10])
        raise CutwatchError(f"Several profiles fit {recording.path}; give --machine: {names}.")
    raise CutwatchError(
        f"No family of machines fits the channels of {recording.path}; "
        "add a name with a * under `machines` in the gateway's configuration."
    )


def _name(pattern: str, number: int) -> str:
    return pattern.replace("*", f"loadtest-{number + 1}")


def _as_json(outcome: Outcome) -> dict[str, object]:
    content = asdict(outcome.summary) | {"simulated": outcome.simulated}
    if outcome.goal_ms:
        content |= {"goal_ms": outcome.goal_ms, "goal_met": not outcome.shortfall}
    if outcome.max_machines is not None:
        trials = [asdict(summary) for summary in outcome.summaries]
        content |= {"max_machines": outcome.max_machines, "trials": trials}
    return content
