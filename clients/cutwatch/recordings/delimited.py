"""Delimited text as people and instruments save it. Recordings and label sheets share this."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice

DELIMITERS = ("\t", ";", ",", "|")
# Such as 1,234 or 1.234, which is a thousand and more in some countries.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)


def delimiter_of(lines: Sequence[str]) -> str | None:
    """The first that splits most lines. Commas come late, since they may be decimal marks."""
    filled = list(islice((line for line in reversed(lines) if line.strip()), 100))
    for delimiter in DELIMITERS:
        if 2 * sum(len(row) > 1 for row in split(filled, delimiter)) >= max(1, len(filled)):
            return delimiter
    return None


def split(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """By the first number that shows it, or else by the custom that goes with the delimiter."""
    for cell in cells:
        if ("," in cell or "." in cell) and is_number(cell) and not _GROUPED.fullmatch(cell):
            return "," if "," in cell else "."
    return "," if delimiter == ";" else "."


def parse_number(cell: str, mark: str) -> float:
    """A ValueError says what the cell is instead."""
    if _GROUPED.fullmatch(cell) and mark not in cell:
        raise ValueError("which could be thousands or decimals; write no thousands separators")
    if not is_number(cell):
        raise ValueError("which is not a plain number")
    return float(cell.replace(",", "."))
