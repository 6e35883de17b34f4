"""Listens to a config's sources for a while, writes nothing, and says what it saw."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cutwatch.adapters.assembler import Assembler
from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.config import AdapterFile
from cutwatch.adapters.machine import Machine
from cutwatch.adapters.port import Port
from cutwatch.adapters.running import Plant, cancel, until_failure
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import WiringError
from cutwatch.client import AsyncClient, CutwatchError
from cutwatch.client.packing import Samples

RATE_TOLERANCE, JITTER_S = 0.01, 0.1
# A float whose bytes are out of order is nearly always far outside these.
SMALLEST, LARGEST = 1e-20, 1e15
MAX_ARRIVALS = 200  # each is compared with every other


@dataclass
class Reading:
    """Of one channel, field of the context, or command."""

    name: str
    connection: str
    value: float | str | None = None
    low: float | None = None
    high: float | None = None
    rate_hz: float | None = None
    profile_hz: float | None = None


@dataclass
class Findings:
    machine: str
    profile: str = ""
    armed: bool | None = None
    readings: list[Reading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def rate_of(counts: Sequence[int], arrivals_s: Sequence[float]) -> float:
    """From the median over pairs of arrivals, so that one stall is no wrong rate."""
    step = len(counts) // MAX_ARRIVALS + 1
    samples, seconds = np.array(counts[::step]), np.array(arrivals_s[::step])
    early, late = np.triu_indices(len(samples), 1)
    return 1 / float(np.median((seconds[late] - seconds[early]) / (samples[late] - samples[early])))


class _Tally:
    def __init__(self, source: BlockInput) -> None:
        self._source, source.on_block = source, self._add
        self._arrivals_s: list[float] = []
        self._counts = [0]
        self._lost = self._breaks = 0
        self._ends: list[Samples] = []
        self._odd = np.zeros(len(source.channels), bool)

    def _add(self, rows: Samples, lost: int | None) -> None:
        if self._arrivals_s:
            self._counts.append(self._counts[-1] + len(rows) + (lost or 0))
            self._lost += lost or 0
            self._breaks += lost is None
        self._arrivals_s.append(time.monotonic())
        is_sound = (rows == 0) | ((abs(rows) > SMALLEST) & (abs(rows) < LARGEST))
        self._odd |= ~is_sound.all(axis=0)
        rows = np.where(is_sound, rows, np.nan)
        ends = np.vstack([*self._ends[:2], rows])
        self._ends = [np.fmin.reduce(ends), np.fmax.reduce(ends), rows[-1]]

    @property
    def _seconds(self) -> float:
        return self._arrivals_s[-1] - self._arrivals_s[0] if self._arrivals_s else 0

    def readings(self, connection: str) -> list[Reading]:
        readings = [
            Reading(name, connection, profile_hz=self._source.rate_hz)
            for name in self._source.channels
        ]
        seen_hz = rate_of(self._counts, self._arrivals_s) if self._seconds else None
        for reading, ends in zip(readings, zip(*self._ends, strict=True), strict=False):
            reading.low, reading.high, reading.value = (
                None if np.isnan(x) else float(x) for x in ends
            )
            reading.rate_hz = seen_hz
        return readings

    def problems(self, stale_after_s: float) -> list[str]:
        source, seconds = self._source, self._seconds
        if source.trouble.latest:
            return [source.trouble.latest]
        if not seconds:
            return ["fewer than two came; does the device send, and does its counter count?"]
        seen_hz, pause_s = rate_of(self._counts, self._arrivals_s), max(np.diff(self._arrivals_s))
        profile_hz = source.rate_hz or seen_hz
        odd = ", ".join(
            name for name, is_odd in zip(source.channels, self._odd, strict=True) if is_odd
        )
        found = {
            f"they come at {seen_hz:.4g} Hz, but the profile has {profile_hz:g} Hz": (
                abs(seen_hz / profile_hz - 1) > RATE_TOLERANCE + JITTER_S / seconds
                and not self._breaks
            ),
            f"{self._lost} samples of each channel were lost": self._lost,
            f"{self._breaks} did not follow on; check the counter or the times": self._breaks,
            f"they are up to {pause_s:.1f} s apart; raise stale_after_s": pause_s
            > 0.8 * stale_after_s,
            f"{odd} had NaN or absurd values; check `type` and `byte_order`": odd,
        }
        return [text for text, applies in found.items() if applies]


async def check(config: AdapterFile, seconds: float) -> list[Findings]:
    plant = Plant(config, may_write=False)
    tallies = {source: _Tally(source) for port in plant.ports for source in port.sources}
    findings = {name: Findings(name) for name in plant.machines}
    async with AsyncClient(config.gateway, config.tls) as client:
        asked = (_ask_gateway(client, m, findings[name]) for name, m in plant.machines.items())
        await asyncio.gather(*asked)
    tasks = [*plant.start_links(), asyncio.create_task(asyncio.sleep(seconds))]
    try:
        await until_failure(tasks, seconds)
        for port in plant.ports:
            _describe(port, tallies, findings[port.machine.name])
    finally:
        await cancel(tasks)
    return list(findings.values())


async def _ask_gateway(client: AsyncClient, machine: Machine, findings: Findings) -> None:
    """A replay touches nothing of the machine, not even an adapter that is running."""
    try:
        state = await client.state(machine.name)
        findings.profile, findings.armed = state.profile, state.arming.armed
        if machine.has_signal:
            async with client.stream(machine.name, replay=True) as probe:
                Assembler(probe.opened, machine.sources, machine.tags, 0, 0)
    except WiringError as error:
        findings.problems.append(str(error))
    except CutwatchError as error:
        findings.problems.append(f"gateway: {str(error).rstrip('.')}")


def _describe(port: Port, tallies: dict[BlockInput, _Tally], findings: Findings) -> None:
    name = port.connection
    if port.is_served:
        unseen = ", and what its clients write cannot be seen" * bool(port.tags)
        findings.notes.append(f"{name}: a check does not serve it{unseen}")
        findings.problems += [f"{name}: {port.output.text}"] * bool(port.output)
        return
    problems = [trouble.text for trouble in (port.link, port.output) if trouble]
    for source in port.sources:
        findings.readings += tallies[source].readings(name)
        if not port.link:
            found = tallies[source].problems(port.machine.stale_after_s)
            problems += [f"the blocks of {source.channels[0]}: {text}" for text in found]
    for tag in port.tags:
        findings.readings.append(
            Reading(tag.name, name, tag.shown if tag.value is not None else None)
        )
        if not port.link and (text := _problem_of(tag, port.machine.stale_after_s)):
            is_vital = tag.section in ("channels", "watchdog") or tag.name == "tool"
            is_needed = tag.trouble or (is_vital and not port.sees_only_changes)
            text = f"{tag.name} at {tag.settings}: {text}"
            problems.append(text) if is_needed else findings.notes.append(f"{name}: {text}")
    findings.problems += [f"{name}: {text}" for text in problems]


def _problem_of(tag: TagInput, stale_after_s: float) -> str:
    if tag.value is None:
        return tag.trouble.text or ("it has no value" if tag.section != "commands" else "")
    is_still = time.monotonic() - tag.changed_s > stale_after_s
    return "it does not change" if tag.section == "watchdog" and is_still else ""
