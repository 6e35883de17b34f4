"""Writes simulated data sets, with one recording for each pass or each bar."""

import csv
import shutil
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from cutwatch.recordings.datasets import LABELS, PROFILE
from cutwatch.recordings.formats import parquet
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Shift, TurnedPass
from cutwatch.simulator.signals import CHANNELS, RATE_HZ

PROCESS_FAULTS = (Fault.CHATTER, Fault.CHIP_JAM, Fault.BREAKAGE)
FAULTY_SHARE = 0.4
REGIONS = 3
MACHINE = "sim-lathe-1"


def write_dataset(folder: Path, passes: int, seed: int, with_faults: bool) -> None:
    """Healthy passes with their quality and wear, or passes labelled good and bad."""
    rng = np.random.default_rng([seed, 1])
    (folder / "passes").mkdir(parents=True, exist_ok=True)
    rows = []
    for index, turned in enumerate(islice(Shift(seed).passes(), passes), 1):
        fault, from_s = None, 0.0
        if with_faults and rng.random() < FAULTY_SHARE:
            fault = PROCESS_FAULTS[rng.integers(len(PROCESS_FAULTS))]
            from_s = turned.timing.start_s + rng.uniform(0, 0.3) * turned.timing.cut_s
        name = f"passes/{index:04}.parquet"
        channels = dict(zip(CHANNELS, turned.samples(fault, from_s).T, strict=True))
        parquet.write(folder / name, channels, RATE_HZ, simulated=True)
        labels = _fault_labels(turned, fault, from_s) if with_faults else _measured(turned, rng)
        rows.append({"file": name, "machine": MACHINE, "rate_hz": RATE_HZ, **labels})
    _write_sheet(folder, rows)


def write_parts(folder: Path, passes: int, seed: int) -> None:
    """The quality paper's layout: a recording for each bar, with each pass measured in regions."""
    rng = np.random.default_rng([seed, 1])
    (folder / "bars").mkdir(parents=True, exist_ok=True)
    rows = []
    for bar, group in groupby(islice(Shift(seed).passes(), passes), lambda turned: turned.bar):
        name, its_passes = f"bars/{bar:04}.parquet", list(group)
        samples = np.concatenate([turned.samples() for turned in its_passes])
        channels = dict(zip(CHANNELS, samples.T, strict=True))
        parquet.write(folder / name, channels, RATE_HZ, simulated=True)
        rows += [
            {"file": name, "machine": MACHINE, "region": region, **_measured(turned, rng)}
            for turned in its_passes
            for region in range(1, REGIONS + 1)
        ]
    _write_sheet(folder, rows)


def _write_sheet(folder: Path, rows: list[dict[str, object]]) -> None:
    shutil.copyfile(Path(__file__).with_name(PROFILE), folder / PROFILE)
    with (folder / LABELS).open("w", encoding="utf-8", newline="") as file:
        sheet = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        sheet.writeheader()
        sheet.writerows(rows)


def _measured(turned: TurnedPass, rng: np.random.Generator) -> dict[str, object]:
    return {
        "pass": turned.number,
        "tool": f"insert-{turned.tool}",
        "cut": turned.tool_cut,
        "vb_mm": round(turned.vb_after_mm, 3),
        **{name: round(value, 2) for name, value in turned.cut.measure(rng).items()},
    }


def _fault_labels(turned: TurnedPass, fault: Fault | None, from_s: float) -> dict[str, object]:
    return {
        "pass": turned.number,
        "label": "bad" if fault else "good",
        "fault": fault or "",
        "fault_start_s": round(from_s, 3) if fault else "",
        "fault_end_s": round(turned.timing.end_s, 3) if fault else "",
    }
