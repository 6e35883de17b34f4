"""`cutwatch adapter` and `cutwatch device`."""

import logging
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import uvloop
from rich.table import Table

from cutwatch.adapters import check as checking
from cutwatch.adapters import running
from cutwatch.adapters.config import read_config
from cutwatch.cli.printing import print_json, stderr, stdout
from cutwatch.cli.stopping import INTERRUPTED, run_until_stopped
from cutwatch.client import CutwatchError

# They log in their own words, and often, what we say once.
LIBRARIES = ("asyncua", "pymodbus", "mqtt")


def _start_log(level: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("cutwatch").setLevel(level)
    for name in LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def run(path: Path, test_alarms: Sequence[str], is_patient: bool) -> None:
    _start_log(logging.INFO)
    run_until_stopped(
        running.run(read_config(path), test_alarms, is_patient), uvloop.new_event_loop
    )


def check(path: Path, seconds: float, as_json: bool) -> None:
    _start_log(logging.ERROR)
    config, found = read_config(path), []

    async def listen() -> None:
        stderr.print(f"Listening for {seconds:g} s. Nothing is written.")
        found.extend(await checking.check(config, seconds))

    if not run_until_stopped(listen(), uvloop.new_event_loop):
        sys.exit(INTERRUPTED)
    for findings in found:
        print_json(asdict(findings)) if as_json else _show(findings)
    if problems := sum(len(findings.problems) for findings in found):
        raise CutwatchError(f"The check found {problems} problem{'s' * (problems > 1)}.")
    stderr.print("Nothing is wrong.")


def _show(findings: checking.Findings) -> None:
    arming = "armed" if findings.armed else "display-only, so a PLC is told nothing"
    stdout.print(
        findings.machine + (f": profile {findings.profile}, {arming}" if findings.profile else "")
    )
    table = Table("Input", "From", "Value", "Lowest", "Highest", "Hz", "Profile's Hz", box=None)
    for reading in findings.readings:
        table.add_row(*map(_cell, asdict(reading).values()))
    if findings.readings:
        stdout.print(table)
    for kind, texts in (("Note", findings.notes), ("Problem", findings.problems)):
        for text in texts:
            stdout.print(f"{kind}: {text}.")


def _cell(value: object) -> str:
    text = f"{value:.5g}" if isinstance(value, float) else "" if value is None else str(value)
    return text if text.isprintable() else ascii(text)


def simulate(
    path: Path, fault: str | None, file: Path | None, rate_hz: float | None, wait_s: float
) -> None:
    from cutwatch.adapters import simulation
    from cutwatch.simulator.faults import Fault

    _start_log(logging.INFO)
    if fault and (file or fault not in list(Fault)):
        raise CutwatchError(f"--fault needs a simulated lathe, and one of {', '.join(Fault)}.")
    config, recording = read_config(path), None
    if file:
        from cutwatch.recordings.files import read_recording

        recording = read_recording(file)
        recording = recording.at_rate(rate_hz) if rate_hz else recording
    machines = simulation.machines_of(config, Fault(fault) if fault else None, recording)
    start_s = time.monotonic() + wait_s
    run_until_stopped(simulation.run(config, machines, start_s), uvloop.new_event_loop)
