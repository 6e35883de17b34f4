"""CSV, TSV and the like."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from cutwatch.recordings import delimited
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats import arrow
from cutwatch.recordings.formats.text_end import check_last_number
from cutwatch.recordings.formats.text_layout import MISSING, TextLayout, find_layout
from cutwatch.recordings.headings import is_row_number, new_clock, new_signal
from cutwatch.recordings.recording import Recording, Signal

HEAD_CHARS = 2**18
HEAD_LINES = 1000
_BAD_CELL = re.compile(r"column #(\d+): (?:Row #\d+: )?.*invalid value '(.*)'", re.DOTALL)


def read(path: Path) -> Recording:
    with path.open(encoding="utf-8-sig") as file:
        lines = file.read(HEAD_CHARS).split("\n")
        lines = (lines[:-1] if file.read(1) else lines)[:HEAD_LINES]
    if not any(line.strip() for line in lines):
        raise FormatError("it is empty")
    delimiter = delimited.delimiter_of(lines)
    if delimiter is None and re.fullmatch(
        r"\s*[-+.\deE]+( +[-+.\deE]+)+\s*", lines[len(lines) // 2]
    ):
        raise FormatError("spaces part its columns; save it with commas, semicolons or tabs")
    layout = find_layout(lines, delimiter or ",")
    check_last_number(path, layout.delimiter)
    signals, words = {}, []
    for place, (kind, name) in enumerate(zip(layout.kinds, layout.names, strict=True)):
        if kind == "time":
            signals[place] = new_clock(name or "the time column")
        elif kind == "text":
            words.append(name or f"column {place + 1}")
        elif not is_row_number(name):
            signals[place] = new_signal(name, layout.units[place])
        elif place and kind == "number" and not name:
            raise FormatError(f"column {place + 1} has no name")
    if signals:
        _fill(path, layout, signals)
    notes = [f"Left out as text: {', '.join(words)}."] if words else []
    return Recording(path, list(signals.values()), notes, named=layout.named)


def _fill(path: Path, layout: TextLayout, signals: dict[int, Signal]) -> None:
    width, wrong = len(layout.kinds), []

    def on_wrong_width(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" {layout.delimiter}"):
            return "skip"
        wrong.append(row)
        return "error"

    types = {
        str(place): pa.string() if layout.kinds[place] == "time" else pa.float64()
        for place in signals
    }
    try:
        batches = pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                skip_rows=layout.skipped,
                column_names=[str(place) for place in range(width)],
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, invalid_row_handler=on_wrong_width
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[*MISSING, " "],
                strings_can_be_null=True,
                decimal_point=layout.mark,
            ),
        )
        timed = any(signal.is_clock for signal in signals.values())
        arrow.fill(dict(enumerate(signals.values())), arrow.without_blank_rows(batches, timed))
    except pa.ArrowInvalid as error:
        if wrong:
            raise FormatError(
                f'the row "{wrong[0].text[:60]}" has {wrong[0].actual_columns} cells, '
                f"not {width}; the file is cut short or damaged"
            ) from error
        if match := _BAD_CELL.search(str(error)):
            raise FormatError(_about_cell(layout, int(match[1]), match[2], path)) from error
        raise


def _about_cell(layout: TextLayout, place: int, cell: str, path: Path) -> str:
    try:
        delimited.parse_number(cell, layout.mark)
        cause = f"though other numbers have {layout.mark} as their decimal mark"
    except ValueError as error:
        cause = str(error)
    # Arrow's row numbers leave out blank lines, so they would not match an editor's.
    with path.open(encoding="utf-8-sig") as file:
        line = next(
            number
            for number, text in enumerate(file, 1)
            if number > layout.skipped
            and cell in text
            and delimited.split([text], layout.delimiter)[0][place : place + 1] == [cell.strip()]
        )
    return f'{layout.names[place]} is "{cell[:40]}" in line {line}, {cause}'
