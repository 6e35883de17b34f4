"""Whether a text file stops in the middle of its last number."""

import re
from pathlib import Path

from cutwatch.recordings.errors import FormatError

TAIL_BYTES = 2**17
MIN_ROWS = 20


def check_last_number(path: Path, delimiter: str) -> None:
    """Cut off, 0.56 would read as 0. Many whole files lack the last line break too."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        *rows, last = (
            line.rpartition(delimiter)[2] for line in file.read().decode("latin-1").split("\n")
        )
    before = [digits for cell in rows[1:] if (digits := _decimals(cell)) is not None]
    own = _decimals(last)
    if own is not None and len(before) >= MIN_ROWS and own < min(before):
        raise FormatError(
            f'its last number, "{last.strip()}", is cut short; remove that row, or end it with a '
            "line break if it is whole"
        )


def _decimals(cell: str) -> int | None:
    match = re.fullmatch(r"[-+]?\d+(?:[.,]([\deE+-]*))?", cell.strip())
    return len(match[1] or "") if match else None
