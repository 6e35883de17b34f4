"""Plays the devices that a config expects, on this host alone, to try an adapter on."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from cutwatch.adapters.config import AdapterFile
from cutwatch.adapters.numbers import Numbers
from cutwatch.adapters.settings import PolledBlocks, Section
from cutwatch.adapters.troubles import keep_trying
from cutwatch.adapters.values import Value
from cutwatch.client.packing import Samples
from cutwatch.common.addresses import is_local
from cutwatch.common.settings import ConfigError
from cutwatch.recordings.recording import Recording
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from cutwatch.simulator.signals import CHANNELS, RATE_HZ

log = logging.getLogger(__name__)

BLOCK_S = 0.1
FAULT_EVERY_S, FAULT_FOR_S = 20, 5
ACKNOWLEDGE_AFTER_S = 3
SHOWN = ("status", "reason", "armed", "alarm", "warning", "wear")


@dataclass
class Moment:
    """One block's time of a machine."""

    number: int
    rate_hz: float
    columns: dict[str, Samples]
    context: dict[str, Value]

    def rows(self, blocks: Any) -> Samples:
        return np.stack([self.column(name) for name in blocks.channels], axis=1)

    def flat(self, blocks: Any) -> Samples:
        return self.rows(blocks).ravel("C" if blocks.layout == "rows" else "F")

    def column(self, name: str) -> Samples:
        if name.casefold() not in self.columns:
            raise ConfigError(
                f"The simulated signal has no {name}; it has {', '.join(self.columns)}."
            )
        return self.columns[name.casefold()]

    def counter(self, blocks: Any, wraps_at: int = 2**31) -> int:
        step = len(self.column(next(iter(blocks.channels)))) if blocks.counts == "samples" else 1
        return int(self.number * step % (blocks.counter_wraps_at or wraps_at))

    def value(self, section: Section, name: str, tag: Any) -> Value:
        if section == "channels":
            return float(self.column(name)[-1])
        value = self.number % 1000 if section == "watchdog" else self.context.get(name, 0)
        return next((raw for raw, meant in tag.map.items() if meant == value), value)

    def values(self, wiring: Any) -> Iterator[tuple[Any, Value]]:
        """Each tag but the commands, with its value."""
        return ((t, self.value(s, name, t)) for s, name, t in wiring.tags() if s != "commands")


def as_number(value: Value) -> float:
    """For a register, T1 is 1."""
    return float(re.sub(r"\D", "", value) or 0) if isinstance(value, str) else value


Show = Callable[[Moment], Awaitable[None]]


@dataclass
class SimulatedMachine:
    name: str
    moments: Iterator[Moment]
    viewers: list[Show] = field(default_factory=list)
    _alarm_since_s: float = 0
    _shown: object = None

    def __post_init__(self) -> None:
        self.latest = next(self.moments)

    async def play(self, start_s: float) -> None:
        for moment in self.moments:
            start_s += len(next(iter(moment.columns.values()))) / moment.rate_hz
            await asyncio.sleep(start_s - time.monotonic())
            self.latest = moment
            for show in list(self.viewers):
                await show(moment)
        log.info("%s: the recording has ended", self.name)

    async def each(self, show: Show) -> None:
        """Shows moments until that fails, or is cancelled."""
        failure: asyncio.Future[None] = asyncio.Future()

        async def guarded(moment: Moment) -> None:
            try:
                await show(moment)
            except Exception as error:
                if not failure.done():
                    failure.set_exception(error)

        self.viewers.append(guarded)
        try:
            await failure
        finally:
            self.viewers.remove(guarded)

    def commands(self, numbers: Numbers) -> dict[str, bool]:
        """A PLC's part: it takes each report, and acknowledges each alarm after a while."""
        if (
            shown := {name: int(numbers[name]) for name in SHOWN if name in numbers}
        ) != self._shown:
            log.info(
                "%s: the PLC sees %s", self.name, ", ".join(f"{k} {v}" for k, v in shown.items())
            )
        self._shown, now_s = shown, time.monotonic()
        self._alarm_since_s = (self._alarm_since_s or now_s) if numbers.get("alarm") else 0
        has_waited = 0 < self._alarm_since_s < now_s - ACKNOWLEDGE_AFTER_S
        return {"acknowledge": has_waited, "report_taken": bool(numbers.get("report_ready"))}


def lathe_moments(samples: int | None, fault: Fault | None, seed: int) -> Iterator[Moment]:
    lathe, length = Lathe(seed), samples or round(BLOCK_S * RATE_HZ)
    for number in count():
        is_due = number * length / RATE_HZ % FAULT_EVERY_S >= FAULT_EVERY_S - FAULT_FOR_S
        if fault and is_due != bool(lathe.fault):
            log.info("%s", f"Injecting {fault}" if is_due else "The fault is removed")
            lathe.inject(fault) if is_due else lathe.repair()
        reading = lathe.read(length)
        context = {
            name: getattr(reading.context, name)
            for name in ("program", "operation", "tool", "part")
        }
        columns = dict(zip(CHANNELS, reading.samples.T, strict=True))
        yield Moment(number, RATE_HZ, columns, context | {"execution": "running"})


def recorded_moments(samples: int | None, recording: Recording) -> Iterator[Moment]:
    if len(rates_hz := {signal.known_rate_hz for signal in recording.signals}) != 1:
        raise ConfigError(f"The channels of {recording.path} must share one rate.")
    (rate_hz,) = rates_hz
    length, total = samples or max(1, round(BLOCK_S * rate_hz)), len(recording.signals[0].values)
    if total < length:
        raise ConfigError(f"{recording.path} is shorter than one block.")
    # The first is only the state before the start.
    for number, start in enumerate([0, *range(0, total - length + 1, length)]):
        columns = {
            s.name.casefold(): s.values.read(start, start + length) for s in recording.signals
        }
        yield Moment(number, rate_hz, columns, {"execution": "running"})


def require_local(host: str | None) -> None:
    """Simulated signals must never reach a real plant."""
    if not is_local(host or ""):
        raise ConfigError(f"A simulated device stays on loopback, but the config names {host}.")


def machines_of(
    config: AdapterFile, fault: Fault | None, recording: Recording | None
) -> dict[str, SimulatedMachine]:
    lengths: dict[str, set[int]] = {}
    for _, name, wiring in config.wirings():
        lengths.setdefault(name, set()).update(
            b.samples for b in wiring.block_sources() if isinstance(b, PolledBlocks)
        )
    machines = {}
    for seed, (name, sizes) in enumerate(lengths.items()):
        if len(sizes) > 1:
            raise ConfigError(f"To be simulated, the blocks of {name} must be equally long.")
        size = min(sizes, default=None)
        moments = (
            recorded_moments(size, recording) if recording else lathe_moments(size, fault, seed)
        )
        machines[name] = SimulatedMachine(name, moments)
    return machines


async def run(config: AdapterFile, machines: dict[str, SimulatedMachine], start_s: float) -> None:
    """The signals start at that monotonic time, each machine's at another moment of a block."""
    played = {name: c for name, c in config.connections.items() if c.has_device}
    if not played:
        raise ConfigError("The config reads from no device that could be simulated.")
    async with asyncio.TaskGroup() as tasks:
        for name, connection in played.items():
            device = connection.load("device")

            def work(device: Any = device, connection: Any = connection) -> Any:
                return device.run(
                    connection, {name: machines[name] for name in connection.machines}
                )

            def failed(text: str, name: str = name) -> None:
                log.warning("%s: %s", name, text)

            tasks.create_task(keep_trying(work, failed))
        log.info("Simulating %s. Ctrl-C stops it.", ", ".join(played))
        for place, machine in enumerate(machines.values()):
            tasks.create_task(machine.play(start_s + BLOCK_S * place / len(machines)))
