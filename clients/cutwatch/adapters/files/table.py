"""Rows of delimited text, as they come."""

import math
import time
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwatch.adapters.blocks import BlockInput, floats
from cutwatch.adapters.files.growing import Opening
from cutwatch.adapters.files.settings import FileSource
from cutwatch.adapters.files.times import Times
from cutwatch.adapters.port import Port
from cutwatch.adapters.troubles import WiringError
from cutwatch.recordings import delimited
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.text_layout import TextLayout, find_layout
from cutwatch.recordings.headings import clock_unit

# Enough to tell the table from the titles above it.
FEWEST_LINES, MOST_LINES = 64, 1000
SETTLED_S = 1
MAX_LINE_BYTES = 2**20


class Table:
    def __init__(self, settings: FileSource, port: Port) -> None:
        self._encoding, self._port = settings.encoding, port
        self._source: BlockInput | None = next(iter(port.sources), None)
        self._times = Times(self._source) if self._source else None

    def begin(self, opening: Opening) -> None:
        head = opening.old_head
        is_whole = len(head) == opening.old_bytes
        head, _, rest = head.rpartition(b"\n")
        self._head = self._lines_in(head) if head else []
        self._rest, self._is_mid_line = rest * is_whole, not (is_whole or opening.ends_in_newline)
        self._old_lines, self._opened_s = len(self._head), time.monotonic()
        self._layout: TextLayout | None = None

    def _lines_in(self, data: bytes) -> list[str]:
        return (
            data.decode(self._encoding, "replace")
            .removeprefix("\ufeff")
            .replace("\r", "")
            .split("\n")
        )

    def take(self, data: bytes) -> None:
        whole, newline, self._rest = (self._rest + data).rpartition(b"\n")
        if len(self._rest) > MAX_LINE_BYTES or whole.startswith((b"\xff\xfe", b"\xfe\xff")):
            self._rest = b""
            raise WiringError("it is not lines of text in UTF-8 or cp1252")
        if not newline:
            return
        lines, self._is_mid_line = self._lines_in(whole)[self._is_mid_line :], False
        if self._layout is None:
            lines = self._learn_layout(lines)
        if self._layout and (lines := [line for line in lines if line.strip()]):
            self._take_rows(delimited.split(lines, self._layout.delimiter), self._layout)

    def _learn_layout(self, lines: list[str]) -> list[str]:
        """Returns the new rows of data, once it is known."""
        self._head += lines
        head = self._head[:MOST_LINES]
        if (
            len(head) < FEWEST_LINES
            and self._source
            and time.monotonic() - self._opened_s < SETTLED_S
        ):
            return []
        try:
            layout = find_layout(head, delimited.delimiter_of(head) or ",")
        except FormatError as error:
            if len(head) < FEWEST_LINES:
                return []
            raise WiringError(str(error)) from None
        self._find_columns(layout)
        self._layout, lines, self._head = layout, self._head, []
        return lines[max(layout.skipped, self._old_lines) :]

    def _find_columns(self, layout: TextLayout) -> None:
        names = [name.casefold() for name in layout.names]

        def place_of(name: str) -> int:
            if layout.named and names.count(name.casefold()) == 1:
                return names.index(name.casefold())
            if name.isdecimal() and 0 < int(name) <= len(names):
                return int(name) - 1
            there = ", ".join(layout.names) if layout.named else f"1 to {len(names)}"
            raise WiringError(f"no one column is named {name}; the columns are {there}")

        self._tags = [(tag, place_of(tag.settings.at)) for tag in self._port.tags]
        if self._source is None:
            return
        blocks, clocks = (
            self._source.settings,
            [
                place
                for place, (name, kind) in enumerate(zip(layout.names, layout.kinds, strict=True))
                if kind == "time" or clock_unit(name) is not None
            ],
        )
        unnamed = [p for p, kind in enumerate(layout.kinds) if kind == "number" and p not in clocks]
        by_order = (
            not layout.named
            and len(unnamed) == len(blocks.channels)
            and isinstance(blocks.channels, list)
        )
        self._columns = unnamed if by_order else [*map(place_of, blocks.addresses)]
        if chosen := blocks.counter or blocks.time:
            clocks = [place_of(chosen)]
        self._clock = clocks[0] if clocks and (blocks.counter or blocks.time is not False) else None
        if self._clock is None:  # nothing shows whether this file follows on from the last
            self._source.interrupt()

    def _take_rows(self, rows: list[list[str]], layout: TextLayout) -> None:
        width, source = len(layout.names), self._source
        # A row of another width has lost or gained cells, so none of them can be trusted.
        rows = [row if len(row) == width else [""] * width for row in rows]
        cells, now_s = list(zip(*rows, strict=True)), time.time()
        row_s = 1 / source.rate_hz if source and source.rate_hz else 0
        for tag, place in self._tags:
            for number, (earlier, cell) in enumerate(pairwise(("", *cells[place]))):
                if cell and cell != earlier:
                    is_number = delimited.is_number(cell) and tag.section == "channels"
                    tag.take(
                        cell.replace(",", ".") if is_number else cell,
                        now_s - (len(rows) - number) * row_s,
                    )
        if source:
            samples = floats([numbers_in(cells[place], layout.mark) for place in self._columns]).T
            if self._clock is None or self._times is None:
                source.take(samples)
            else:
                clock = cells[self._clock]
                self._times.take(
                    samples,
                    clock
                    if layout.kinds[self._clock] == "time"
                    else numbers_in(clock, layout.mark),
                )


def numbers_in(cells: tuple[str, ...], mark: str) -> NDArray[np.float64]:
    """NaN for a cell that is not plainly a number."""
    try:
        return np.array(cells if mark == "." else [_with_point(cell) for cell in cells], float)
    except ValueError:
        return np.array([_number(cell, mark) for cell in cells])


def _with_point(cell: str) -> str:
    return "?" if "." in cell else cell.replace(",", ".")


def _number(cell: str, mark: str) -> float:
    try:
        return delimited.parse_number(cell, mark)
    except ValueError:
        return math.nan
