"""Reads a recording by its file's suffix."""

from pathlib import Path

from cutwatch.recordings import arrays, tables
from cutwatch.recordings.recording import Recording, RecordingError

READERS = {
    ".csv": tables.read_csv,
    ".tsv": tables.read_csv,
    ".parquet": tables.read_parquet,
    ".h5": arrays.read_hdf5,
    ".hdf5": arrays.read_hdf5,
    ".npy": arrays.read_npy,
}


def read_recording(path: Path) -> Recording:
    if not path.is_file():
        raise RecordingError(f"There is no file {path}.")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise RecordingError(f"{path} is of no known type; use one of {', '.join(READERS)}.")
    try:
        recording = reader(path)
    except (OSError, ValueError, EOFError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RecordingError(f"Cannot read {path}: {cause}.") from error
    if not recording.channels or not len(recording):
        raise RecordingError(
            f"{path} has no column of numbers under a name; a CSV file needs one header row, "
            "commas between values and decimal points."
        )
    return recording
