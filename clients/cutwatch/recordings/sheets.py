"""A sheet of labels, in CSV or xlsx: a row for each recording, pass or region."""

import csv
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from cutwatch.recordings import delimited, units
from cutwatch.recordings.errors import RecordingError

SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_BYTES = 32 * 2**20
FILE = "file"
OTHER_NAMES = {"filename": FILE, "file_name": FILE, "recording": FILE, "ddev_um": "diameter_um"}


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    where: str
    mark: str = "."

    def text(self, column: str) -> str:
        if column not in self.cells:
            names = ", ".join(self.cells)
            raise RecordingError(f"{self.where}: there is no column {column}, only {names}.")
        if not self.cells[column]:
            raise RecordingError(f"{self.where}: {column} is missing.")
        return self.cells[column]

    def number(self, column: str) -> float:
        text = self.text(column)
        try:
            return delimited.parse_number(text, self.mark)
        except ValueError as error:
            raise RecordingError(f'{self.where}: {column} is "{text}", {error}.') from error

    def optional_number(self, column: str) -> float | None:
        return self.number(column) if self.cells.get(column) else None


def column_key(heading: str, unit: str = "") -> str:
    """`Ra (µm)`, and `Ra` over `µm`, are both `ra_um`."""
    name, unit = units.split_heading(heading, unit)
    key, suffix = (re.sub(r"\W+", "_", units.plain(text)).strip("_") for text in (name, unit))
    key = key if not suffix or key.endswith(f"_{suffix}") else f"{key}_{suffix}"
    return OTHER_NAMES.get(key, key)


def read_sheet(path: Path) -> list[Row]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RecordingError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a sheet.")
        rows, mark = _xlsx(path) if path.suffix.lower() == ".xlsx" else _text(path)
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise RecordingError(f"Cannot read {path}; save it as CSV in UTF-8, or xlsx.") from error
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise RecordingError(f"Cannot read {path}; it is not a whole xlsx file.") from error
    top = _header_place(rows)
    if top is None:
        raise RecordingError(f"{path} needs a row of column names, with `{FILE}` among them.")
    body = [(number, row) for number, row in enumerate(rows, 1) if number > top + 1 and any(row)]
    below = body.pop(0)[1] if body and _is_units_row(rows[top], body[0][1]) else []
    header = [
        column_key(*pair) for pair in zip(rows[top], below + [""] * len(rows[top]), strict=False)
    ]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise RecordingError(f"{path} has two columns named {repeated[0]}; rename one.")
    width = max(place + 1 for place, name in enumerate(header) if name)
    for number, row in body:
        if any(row[width:]):
            raise RecordingError(
                f"{path}, row {number}: more cells than columns; "
                "with decimal commas, put semicolons between the cells."
            )
    if not body:
        raise RecordingError(f"{path} lists no recording.")
    return [
        Row(
            {name: cell for name, cell in zip(header, row + [""] * width, strict=False) if name},
            f"{path}, row {number}",
            mark,
        )
        for number, row in body
    ]


def _header_place(rows: list[list[str]]) -> int | None:
    """The widest of the first rows that name a file, since a title above may name one too."""
    places = [i for i, row in enumerate(rows[:100]) if FILE in map(column_key, row)]
    return max(places, key=lambda place: sum(map(bool, rows[place])), default=None)


def _is_units_row(header: list[str], row: list[str]) -> bool:
    cells = dict(zip(map(column_key, header), row, strict=False))
    return not units.plain(cells.get(FILE, "")) and all(map(units.is_unit, row))


def _text(path: Path) -> tuple[list[list[str]], str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = file.readlines()
    delimiter = delimited.delimiter_of(lines) or ","
    rows = delimited.split(lines, delimiter)
    return rows, delimited.decimal_mark((cell for row in rows for cell in row), delimiter)


def _xlsx(path: Path) -> tuple[list[list[str]], str]:
    """The first worksheet that has a `file` column."""
    import openpyxl

    found = []
    # A formula gives the value that was saved with it. One that has none must not pass for blank.
    books = [openpyxl.load_workbook(path, read_only=True, data_only=flag) for flag in (True, False)]
    for values, formulas in zip(*(book.worksheets for book in books), strict=True):
        values.reset_dimensions()  # some programs write them wrongly
        formulas.reset_dimensions()
        rows = [
            [_cell_text(value, formula) for value, formula in zip(*pair, strict=True)]
            for pair in zip(values.values, formulas.values, strict=True)
        ]
        found += [rows] if _header_place(rows) is not None else []
    for book in books:
        book.close()
    if len(found) > 1:
        raise RecordingError(
            f"{path} has {len(found)} worksheets with a `{FILE}` column; keep one."
        )
    return found[0] if found else [], "."


def _cell_text(value: object, formula: object) -> str:
    shown = formula if value is None else value
    return "" if shown is None else str(shown).strip()
