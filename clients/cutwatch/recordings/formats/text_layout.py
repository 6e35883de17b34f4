"""Finds the table in a text file from its first lines: its names, units and first row of data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwatch.recordings import delimited, units
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.arrow import TIME_OF_DAY
from cutwatch.recordings.headings import check_width, default_names

Kind = Literal["number", "time", "text", "empty"]
Row = list[str]

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "UNAVAILABLE")
_NOT_FINITE = ("nan", "inf", "-inf", "+inf", "infinity", "-infinity")
_TIME = re.compile(rf"[\d./T -]*{TIME_OF_DAY}[Mm]?[ Z\d:+-]*")


@dataclass(frozen=True)
class TextLayout:
    delimiter: str
    mark: str
    skipped: int
    """Lines above the data."""
    kinds: list[Kind]
    names: list[str]
    units: list[str]
    named: bool


def kind_of(cell: str) -> Kind:
    if cell in MISSING:
        return "empty"
    if delimited.is_number(cell) or cell.casefold() in _NOT_FINITE:
        return "number"
    return "time" if _TIME.fullmatch(cell) else "text"


def find_layout(lines: Sequence[str], delimiter: str) -> TextLayout:
    rows = [delimited.split([line], delimiter)[0] if line.strip() else [] for line in lines]
    filled = [row for row in rows if any(row)]
    # Titles are at the top, so the lower rows show the table's shape.
    lower = [row for row in filled if {"number", "time"} & set(map(kind_of, row))]
    if not (lower := lower[len(lower) // 2 :][-200:]):
        raise FormatError("it has no row of numbers")
    width = _commonest([len(row) for row in lower])
    check_width(width)
    lower = [row for row in lower if len(row) == width]
    kinds = [_kind_of_column(column) for column in zip(*lower, strict=True)]
    first = next((i for i, row in enumerate(rows) if _share(row, kinds) == 1), None)
    if first is None:
        raise FormatError("no row is all numbers; write them plainly, with no units or separators")
    if _counts_columns(rows[first]) and not any(map(any, rows[:first])):
        first, heading = first + 1, None
    else:
        first, heading = _heading(rows[:first], kinds)
    data = [row for row in rows[first:] if len(row) == width and any(row)]
    numbers = [place for place, kind in enumerate(kinds) if kind == "number"]
    mark = delimited.decimal_mark((row[place] for row in data for place in numbers), delimiter)
    names, its_units = heading or (_default_names(data, kinds), [""] * width)
    pairs = [units.split_heading(*pair) for pair in zip(names, its_units, strict=True)]
    names, its_units = [name for name, _ in pairs], [unit for _, unit in pairs]
    return TextLayout(delimiter, mark, first, kinds, names, its_units, heading is not None)


def _commonest(values: list[int]) -> int:
    return max(dict.fromkeys(values), key=values.count)


def _kind_of_column(cells: Sequence[str]) -> Kind:
    """Numbers with stray words or separators are still numbers, and so are refused, not lost."""
    kinds = [kind_of(cell) for cell in cells if cell not in MISSING]
    if not kinds:
        return "empty"
    if 2 * kinds.count("time") >= len(kinds):
        return "time"
    grouped = sum(
        bool(re.fullmatch(r"[-+(\u2212]?\d{1,3}([\s,.']\d{3})*([.,]\d+)?[-)]?", c)) for c in cells
    )
    return "number" if 2 * max(kinds.count("number"), grouped) >= len(kinds) else "text"


def _share(row: Row, kinds: list[Kind]) -> float | None:
    """How many of a row's filled cells under numbers and times are such. None if it is no row."""
    if len(row) != len(kinds):
        return None
    found = [(kind_of(c), k) for c, k in zip(row, kinds, strict=True) if k in ("number", "time")]
    fits = [kind == wanted for kind, wanted in found if kind != "empty"]
    return sum(fits) / len(fits) if fits else None


def _counts_columns(row: Row) -> bool:
    """The header that pandas writes over an array: 0,1,2."""
    return len(row) > 2 and row == [str(number) for number in range(len(row))]


def _heading(above: list[Row], kinds: list[Kind]) -> tuple[int, tuple[Row, Row] | None]:
    """The first line of data, and the names and units over it."""
    width = len(kinds)
    # A header may lack the delimiter that ends each row of data, or have one that they lack.
    needed = max(place + 1 for place, kind in enumerate(kinds) if kind != "empty")
    rows = [
        (line, (row + [""] * width)[:width])
        for line, row in enumerate(above)
        if len(row) >= needed and not any(row[width:]) and any(row)
    ]
    headers = [(line, row) for line, row in rows if not _share(row, kinds)]
    if headers and (width < 3 or sum(map(bool, headers[-1][1])) > 1):
        (line, last), earlier = headers[-1], headers[-2][1] if len(headers) > 1 else None
        if earlier and sum(map(bool, earlier)) >= sum(map(bool, last)) and _are_units(last):
            return line + 1, (earlier, last)
        return line + 1, (last, [""] * width)
    if rows and _share(rows[-1][1], kinds):
        raise FormatError(
            f"line {rows[-1][0] + 1} mixes words and numbers; name every column with a word"
        )
    titles = [sum(map(bool, row)) for row in above if any(row) and not row[0].startswith("#")]
    if titles and (titles[-1] > 1 or (width == 2 and any(above[-1]))):
        raise FormatError(
            f"its header has {titles[-1]} names, but its rows have {width} cells; "
            "with decimal commas, put semicolons between the cells"
        )
    return len(above), None


def _are_units(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return len(set(filled)) < len(filled) or 2 * sum(map(units.is_unit, filled)) > len(filled)


def _default_names(data: list[Row], kinds: list[Kind]) -> Row:
    numbers = [place for place, kind in enumerate(kinds) if kind == "number"]
    table = [
        [
            float(row[p].replace(",", ".")) if delimited.is_number(row[p]) else np.nan
            for p in numbers
        ]
        for row in data[:100]
    ]
    names = dict(zip(numbers, default_names(np.array(table)) if numbers else [], strict=True))
    return [names.get(place, "time" if kind == "time" else "") for place, kind in enumerate(kinds)]
