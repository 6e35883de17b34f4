"""A data set: a folder of recordings, labelled by a sheet or by `good` and `bad` folders."""

import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from cutwatch.recordings import sheets
from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.files import READERS, read_recording
from cutwatch.recordings.recording import Recording
from cutwatch.recordings.sheets import FILE, Row

LABELS = "labels.csv"
PROFILE = "profile.yaml"
LABEL = "label"
GOOD, BAD = "good", "bad"
# These are read when named, but a folder often has such files that are no recordings.
NOT_SOUGHT = (".txt", ".xml")


@dataclass(frozen=True)
class Entry:
    """One recording, and its rows of labels if it has any."""

    name: str
    path: Path
    rows: list[Row] = field(default_factory=list)

    def cell(self, column: str) -> str:
        return next((row.cells[column] for row in self.rows if row.cells.get(column)), "")

    def read(self, rate_hz: float | None = None) -> Recording:
        """The file, the labels and `rate_hz` may each give the rate, and must agree."""
        recording = read_recording(self.path)
        given = [rate_hz, *(row.optional_number("rate_hz") for row in self.rows)]
        rates = list(dict.fromkeys(rate for rate in given if rate is not None))
        if len(rates) > 1:
            raise RecordingError(
                f"The rate of {self.path} is given as both {rates[0]:g} and {rates[1]:g} Hz."
            )
        return recording.at_rate(rates[0]) if rates else recording


def find_sheet(folder: Path) -> Path | None:
    found = [path for path in sorted(folder.glob("[Ll][Aa][Bb][Ee][Ll][Ss].*")) if _is_sheet(path)]
    if len(found) > 1:
        raise RecordingError(f"{folder} has both {found[0].name} and {found[1].name}; keep one.")
    return found[0] if found else None


def find_profile(data: Path) -> Path | None:
    """In the folder of `data`, or in that of a data set which it is a part of."""
    own = (data if data.is_dir() else data.parent).resolve()
    for folder in (own, *own.parents):
        if (folder / PROFILE).exists() and (folder == own or find_sheet(folder)):
            return folder / PROFILE
    return None


def _is_sheet(path: Path) -> bool:
    return path.stem.lower() == "labels" and path.suffix.lower() in sheets.SUFFIXES


def find_entries(data: Path, sheet: Path | None = None) -> list[Entry]:
    """What a sheet lists, every recording under a folder that has none, or a single file."""
    if data.is_dir() and (sheet := sheet or find_sheet(data)):
        return [_labelled_by_folder(entry) for entry in _listed(data, sheet)]
    files = _recordings_under(data) if data.is_dir() else [data]
    listed = _listed_above(data)
    return [
        _labelled_by_folder(
            Entry(
                file.name if file == data else file.relative_to(data).as_posix(),
                file,
                listed.get(file.resolve(), []),
            )
        )
        for file in files
    ]


def _recordings_under(folder: Path) -> list[Path]:
    suffixes = [suffix for suffix in READERS if suffix not in NOT_SOUGHT]
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes and path.is_file() and not _is_sheet(path)
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise RecordingError(f"{folder} holds no file of type {', '.join(suffixes)}.")
    return files


def _listed(folder: Path, sheet: Path) -> list[Entry]:
    entries: dict[Path, Entry] = {}
    for row in sheets.read_sheet(sheet):
        name = row.text(FILE)
        path = _as_on_disk(folder / name.replace("\\", "/"))
        entry = entries.setdefault(path, Entry(name, path))
        if any(_place(row) == _place(other) for other in entry.rows):
            raise RecordingError(
                f"{row.where}: {name} is listed twice, and no pass or region tells the rows apart."
            )
        entry.rows.append(row)
    return list(entries.values())


def _place(row: Row) -> tuple[str, str]:
    return row.cells.get("pass", ""), row.cells.get("region", "")


def _as_on_disk(path: Path) -> Path:
    """A sheet from Windows or a Mac may spell a file in another case or Unicode form."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    if path.exists() or not path.parent.is_dir():
        return path
    alike = [other for other in path.parent.iterdir() if key(other.name) == key(path.name)]
    return alike[0] if len(alike) == 1 else path


def _listed_above(data: Path) -> dict[Path, list[Row]]:
    """A part of a data set keeps its rows, and so its rate."""
    for folder in data.resolve().parents:
        if sheet := find_sheet(folder):
            try:
                return {entry.path.resolve(): entry.rows for entry in _listed(folder, sheet)}
            except RecordingError:  # it may be about other things; a missing rate is asked for
                return {}
    return {}


def _labelled_by_folder(entry: Entry) -> Entry:
    """The nearest `good` or `bad` in its name, where no sheet has a label column."""
    folders = [part.casefold() for part in Path(entry.name.replace("\\", "/")).parts[-2::-1]]
    label = next((name for name in folders if name in (GOOD, BAD)), None)
    if label is None or any(LABEL in row.cells for row in entry.rows):
        return entry
    rows = entry.rows or [Row({FILE: entry.name}, str(entry.path))]
    return replace(entry, rows=[replace(row, cells={**row.cells, LABEL: label}) for row in rows])
