"""Rows of delimited text, as they come."""

import math
import time
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwatch.adapters.blocks import BlockInput, floats
from cutwatch.adapters.files import columns
from cutwatch.adapters.files.growing import Opening
from cutwatch.adapters.files.settings import FileSource
from cutwatch.adapters.files.times import Times
from cutwatch.adapters.port import Port
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import WiringError
from cutwatch.recordings import delimited
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.text_layout import TextLayout, find_layout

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
        self._tags = [(tag, columns.place_of(tag.settings.at, layout)) for tag in self._port.tags]
        if self._source:
            self._columns = columns.channel_places(self._source.settings, layout)
            self._clock = columns.clock_place(self._source.settings, layout)
            if self._clock is None:  # nothing shows whether this file follows on from the last
                self._source.interrupt()

    def _take_rows(self, rows: list[list[str]], layout: TextLayout) -> None:
        width = len(layout.names)
        # A row of another width has lost or gained cells, so none of them can be trusted.
        cells = list(
            zip(*(row if len(row) == width else [""] * width for row in rows), strict=True)
        )
        for tag, place in self._tags:
            self._take_values(tag, cells[place])
        if not (self._source and self._times):
            return
        samples = floats([numbers_in(cells[place], layout.mark) for place in self._columns]).T
        if self._clock is None:
            self._source.take(samples)
        elif layout.kinds[self._clock] == "time":
            self._times.take(samples, cells[self._clock])
        else:
            self._times.take(samples, numbers_in(cells[self._clock], layout.mark))

    def _take_values(self, tag: TagInput, cells: tuple[str, ...]) -> None:
        """Each change is dated by its row, the last of which has just been written."""
        rate_hz, now_s = self._source and self._source.rate_hz, time.time()
        for row, (earlier, cell) in enumerate(pairwise(("", *cells))):
            if cell and cell != earlier:
                is_number = tag.section == "channels" and delimited.is_number(cell)
                stamp_s = now_s - (len(cells) - row) / rate_hz if rate_hz else None
                tag.take(cell.replace(",", ".") if is_number else cell, stamp_s)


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
