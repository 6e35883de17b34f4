"""`cutwatch demo`: simulated lathes stream to the services in real time."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from cutwatch.cli.demo_view import CellView
from cutwatch.cli.printing import print_decision, stderr
from cutwatch.cli.stopping import run_until_stopped
from cutwatch.cli.supervisor import running_services
from cutwatch.client import AsyncClient, AsyncStream, Decision, Output
from cutwatch.demo import CONFIG
from cutwatch.page.api import Faults
from cutwatch.page.gateway import Gateway
from cutwatch.page.server import Door, serving_page
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from cutwatch.simulator.signals import RATE_HZ

CHUNK_S = 0.1
SCRIPT_S = 40  # then the faults come round again
# From the page. Long enough to meet a cut or, for a dead sensor, to raise its warning.
INJECTED_S = dict.fromkeys(Fault, 6) | {Fault.DEAD_SENSOR: 14}


@dataclass(frozen=True)
class Role:
    """One lathe of the cell, and the faults that it will have: from when, until when, and which."""

    first_pass: int
    vb_mm: float
    faults: tuple[tuple[float, float, Fault], ...] = ()

    def fault_at(self, seconds: float) -> Fault | None:
        return next((f for start, end, f in self.faults if start <= seconds % SCRIPT_S < end), None)


CELL = {
    "sim-lathe-1": Role(3, 0.05),
    "sim-lathe-2": Role(1, 0.10, ((2, 5, Fault.CHATTER), (27, 33, Fault.BREAKAGE))),
    "sim-lathe-3": Role(9, 0.18, ((10, 13, Fault.DEAD_SENSOR),)),
    "sim-lathe-4": Role(13, 0.27, ((17, 23, Fault.CHIP_JAM),)),
}


def run(seconds: float | None, with_faults: bool, port: int, page_port: int, as_json: bool) -> None:
    view = CellView(list(CELL), CHUNK_S, quiet=as_json)
    drivers = {
        machine: Driver(machine, role if with_faults else replace(role, faults=()), seed, view)
        for seed, (machine, role) in enumerate(CELL.items(), 100)
    }
    faults = Faults(list(CELL), list(Fault), lambda name, fault: drivers[name].inject(Fault(fault)))

    def show(output: Output) -> None:
        if as_json and isinstance(output, Decision):
            print_decision(output)
        view.add(output)

    async def demo() -> None:
        stderr.print("Starting seven services ...")
        async with (
            running_services(CONFIG, port) as running,
            AsyncClient(running.gateway) as client,
            serving_page(CONFIG, Gateway(running.gateway, None), Door(page_port), faults) as page,
        ):
            stderr.print(f"The gateway is at {running.gateway}. Ctrl-C stops the demo.")
            stderr.print(page.words)
            view.footer = page.words
            async with view.shown(), asyncio.TaskGroup() as lathes:
                for driver in drivers.values():
                    lathes.create_task(driver.run(client, seconds, show))

    run_until_stopped(demo())


class Driver:
    def __init__(self, machine: str, role: Role, seed: int, view: CellView) -> None:
        self._machine, self._role, self._view = machine, role, view
        self._lathe = Lathe(seed, role.first_pass, role.vb_mm)
        self._stagger_s = seed % len(CELL) * CHUNK_S / len(CELL)
        self._seconds, self._asked = 0.0, (0.0, Fault.CHATTER)

    def inject(self, fault: Fault) -> None:
        self._asked = (self._seconds + INJECTED_S[fault], fault)

    async def run(
        self, client: AsyncClient, seconds: float | None, show: Callable[[Output], None]
    ) -> None:
        async with client.stream(self._machine) as stream:
            sender = asyncio.create_task(self._send(stream, seconds))
            sender.add_done_callback(lambda _: stream.finish())
            try:
                async for output in stream.outputs():
                    show(output)
                await sender
            finally:
                sender.cancel()

    async def _send(self, stream: AsyncStream, seconds: float | None) -> None:
        clock = asyncio.get_running_loop().time
        start = clock() + self._stagger_s
        for number in count() if seconds is None else range(round(seconds / CHUNK_S)):
            self._follow_script(number * CHUNK_S)
            reading = self._lathe.read(round(CHUNK_S * RATE_HZ))
            await asyncio.sleep(start + (number + 1) * CHUNK_S - clock())
            if reading.tool_replaced:
                await stream.tool_replaced()
                self._view.note(self._machine, number * CHUNK_S, "tool replaced")
            await stream.send(reading.samples, context=reading.context)

    def _follow_script(self, seconds: float) -> None:
        self._seconds, (until_s, asked) = seconds, self._asked
        fault = asked if seconds < until_s else self._role.fault_at(seconds)
        if fault == self._lathe.fault:
            return
        self._view.note(self._machine, seconds, f"injecting {fault}" if fault else "fault removed")
        if fault:
            self._lathe.inject(fault)
        else:
            self._lathe.repair()
