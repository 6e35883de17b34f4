"""A data set: a folder of recordings, and a `labels.csv` with a row for each."""

import csv
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from cutwatch.recordings.files import READERS, read_recording
from cutwatch.recordings.recording import RATE_TOLERANCE, Recording, RecordingError

LABELS = "labels.csv"
PROFILE = "profile.yaml"


@dataclass(frozen=True)
class Entry:
    """One recording, and its row of labels if it has one."""

    name: str
    path: Path
    cells: dict[str, str] = field(default_factory=dict)
    where: str = ""

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise RecordingError(f"{self.where}: {column} is missing.")
        return self.cells[column]

    def number(self, column: str) -> float:
        try:
            value = float(self.text(column))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise RecordingError(f'{self.where}: {column} is "{self.cells[column]}", not a number.')
        return value

    def optional_number(self, column: str) -> float | None:
        return self.number(column) if self.cells.get(column) else None

    def read(self, rate_hz: float | None = None) -> Recording:
        """The file, the labels and `rate_hz` may each give the rate, and must agree."""
        recording = read_recording(self.path)
        stated = [rate_hz, self.optional_number("rate_hz"), recording.rate_hz]
        rates = [rate for rate in stated if rate is not None]
        for rate in rates:
            if not 0 < rate < math.inf:
                raise RecordingError(f"The rate of {self.path} must be above 0, not {rate:g}.")
            if not math.isclose(rate, rates[0], rel_tol=RATE_TOLERANCE):
                raise RecordingError(
                    f"The rate of {self.path} is given as both {rates[0]:g} and {rate:g} Hz."
                )
        return replace(recording, rate_hz=rates[0] if rates else None)


def read_labels(folder: Path) -> list[Entry]:
    sheet = folder / LABELS
    try:
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            rows = [[cell.strip() for cell in row] for row in csv.reader(file)]
    except OSError as error:
        raise RecordingError(f"Cannot read {sheet}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise RecordingError(f"Cannot read {sheet}; save it as CSV in UTF-8.") from error
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(row)]
    header = [cell.casefold() for cell in numbered[0][1]] if numbered else []
    if "file" not in header:
        raise RecordingError(f"{sheet} needs a first row of comma-separated names, with `file`.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise RecordingError(f"{sheet} has two columns named {repeated[0]}; rename one.")
    entries: dict[Path, Entry] = {}
    for number, row in numbered[1:]:
        where = f"{sheet}, row {number}"
        if any(row[len(header) :]):
            raise RecordingError(f"{where}: more cells than columns; write decimals with a point.")
        entry = Entry("", folder, dict(zip(header, row, strict=False)), where)
        name = entry.text("file")
        path = folder / name.replace("\\", "/")
        if path in entries:
            raise RecordingError(f"{where}: {name} is listed twice.")
        entries[path] = replace(entry, name=name, path=path)
    if not entries:
        raise RecordingError(f"{sheet} lists no recording.")
    return list(entries.values())


def find_entries(data: Path) -> list[Entry]:
    """What a sheet lists, every recording under a folder that has none, or a single file."""
    if (data / LABELS).is_file():
        return read_labels(data)
    if data.is_dir():
        files = [p for p in sorted(data.rglob("*")) if p.suffix.lower() in READERS and p.is_file()]
        files = [file for file in files if file.name != LABELS]
        if not files:
            raise RecordingError(f"{data} holds no file of type {', '.join(READERS)}.")
    else:
        files = [data]
    rows = _rows_above(data)
    return [
        replace(
            rows.get(file.resolve(), Entry("", file)),
            name=file.name if file == data else file.relative_to(data).as_posix(),
            path=file,
        )
        for file in files
    ]


def _rows_above(data: Path) -> dict[Path, Entry]:
    """A part of a data set keeps its rows, and so its rate."""
    for folder in data.resolve().parents:
        if (folder / LABELS).is_file():
            return {entry.path.resolve(): entry for entry in read_labels(folder)}
    return {}
