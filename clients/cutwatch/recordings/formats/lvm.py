"""LabVIEW's text measurement files.

The lvm_read package is not used: it holds a whole file in memory, and unpickles a cache beside it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from cutwatch.recordings.clock import check_made, roundest
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.text_end import check_last_number
from cutwatch.recordings.headings import check_width, new_clock, new_signal
from cutwatch.recordings.recording import Recording, Signal

Header = dict[str, list[str]]
Rows = Iterator[list[str]]

TIME = "X_Value"
BLOCK_ROWS = 2**15
# A segment's own start time wavers by less than this, even where no sample was lost.
MAX_JITTER_S = 0.1


def read(path: Path) -> Recording:
    # Latin-1 reads any bytes, and is what LabVIEW writes for the µ and ² of units.
    with path.open(encoding="latin-1") as file:
        if "LabVIEW Measurement" not in (title := file.readline()):
            raise FormatError("it does not start with LabVIEW Measurement")
        delimiter = "," if "," in title + file.readline() else "\t"
        check_last_number(path, delimiter)
        rows = (
            line.rstrip("\n").split(delimiter) for line in file if line.strip(f"{delimiter} \n")
        )
        header: Header = {}
        signals: dict[int, Signal] = {}
        origin_s = None
        for is_data, lines in groupby(rows, _is_data):
            if not is_data:
                header |= {row[0]: row for row in lines}
                continue
            signals = signals or _signals(header)
            origin_s = _start_s(header) if origin_s is None else origin_s
            _skip_pause(signals, _start_s(header) - origin_s)
            _fill(signals, lines)
    filled = [signal for signal in signals.values() if len(signal.values)]
    if any(signal.is_clock for signal in filled):  # then Delta_X may be a mere placeholder
        filled = [replace(signal, rate_hz=None) for signal in filled]
    rows_read = max((len(signal.values) for signal in filled), default=0)
    stated = max((int(cell) for cell in header.get("Samples", [])[1:] if cell), default=0)
    notes = [f"Its header announces {stated} samples, but it has {rows_read}."]
    return Recording(path, filled, notes if rows_read < stated else [])


def _is_data(row: list[str]) -> bool:
    return not (row[0][:1].isalpha() or row[0].startswith("*")) or row[0] in ("NaN", "Inf")


def _cell(header: Header, key: str, place: int) -> str:
    return "".join(header.get(key, [])[place : place + 1])


def _signals(header: Header) -> dict[int, Signal]:
    if TIME not in header:
        raise FormatError(f"it has no row of names that starts with {TIME}")
    check_width(len(header[TIME]) // 2)
    signals = {}
    for place, name in enumerate(header[TIME]):
        if name == TIME:
            signals[place] = new_clock(name)
        elif name and name != "Comment":
            unit, step = (_cell(header, key, place) for key in ("Y_Unit_Label", "Delta_X"))
            signals[place] = new_signal(name, unit, _rate_hz(step))
    return signals


def _rate_hz(delta_x: str) -> float | None:
    """Delta_X is rounded: 0.000977 stands for 1,024 Hz."""
    step = Decimal(delta_x.replace(",", ".") or 0)
    if step <= 0:
        return None
    if (1 / step) % 1 == 0:
        return float(1 / step)
    half_digit = Decimal(5).scaleb(int(step.as_tuple().exponent) - 1)
    return roundest(float(1 / step), float(half_digit / step))


def _start_s(header: Header) -> float:
    """Of the latest segment."""
    clock, _, fraction = _cell(header, "Time", 1).replace(",", ".").partition(".")
    if not clock:
        return 0
    start = datetime.strptime(f"{_cell(header, 'Date', 1)} {clock} +0000", "%Y/%m/%d %H:%M:%S %z")
    offset_s = float(_cell(header, "X0", 1).replace(",", ".") or 0)
    return start.timestamp() + float(f"0.{fraction}") + offset_s


def _skip_pause(signals: dict[int, Signal], start_s: float) -> None:
    """Where no time column shows it, a pause between two segments is still a gap."""
    if any(signal.is_clock and len(signal.values) for signal in signals.values()):
        return
    for signal in signals.values():
        if signal.rate_hz and len(signal.values):
            missing = start_s * signal.rate_hz - len(signal.values)
            if missing > MAX_JITTER_S * signal.rate_hz + 1:
                check_made(missing)
                signal.values.pad_to(round(start_s * signal.rate_hz))


def _fill(signals: dict[int, Signal], rows: Rows) -> None:
    width = max(signals) + 1
    while block := list(islice(rows, BLOCK_ROWS)):
        if short := next((row for row in block if len(row) < len(block[0][:width])), None):
            raise FormatError(f'the row "{" ".join(short)[:60]}" is short; the file is cut short')
        before = max(len(signal.values) for signal in signals.values())
        for place, signal in signals.items():
            cells = ["".join(row[place : place + 1]).replace(",", ".") for row in block]
            if any(cells):
                if not len(signal.values):
                    signal.values.pad_to(before)
                signal.values.append(np.array([cell or math.nan for cell in cells], np.float64))
