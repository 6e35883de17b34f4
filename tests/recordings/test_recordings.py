import h5py
import numpy as np
import pytest

from cutwatch.recordings.datasets import find_entries, read_labels
from cutwatch.recordings.files import read_recording
from cutwatch.recordings.recording import RecordingError
from cutwatch.recordings.tables import write_parquet
from cutwatch.runtime.profile import Channel

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)
ZYX = [Channel(name=name, rate_hz=300) for name in "ZYX"]


def write(path):
    columns = dict(zip("xyz", ROWS.T, strict=True))
    if path.suffix == ".npy":
        np.save(path, ROWS.astype(np.int64))
    elif path.suffix == ".parquet":
        write_parquet(path, columns, 300, simulated=False)
    elif path.suffix == ".csv":
        lines = [f"{i},{i / 300:.7f},{x},{y},{z},cut" for i, (x, y, z) in enumerate(ROWS)]
        path.write_text("\r\n".join(["\ufeff,Time, x,y,z,phase", *lines, ""]), encoding="utf-8")
    else:
        with h5py.File(path, "w") as file:
            file.update({"vibration": ROWS} if path.suffix == ".h5" else columns)
            file.attrs["rate_hz"] = 300
    return path


@pytest.mark.parametrize("suffix", [".npy", ".parquet", ".csv", ".h5", ".hdf5"])
def test_each_format_gives_the_same_samples(tmp_path, suffix):
    recording = read_recording(write(tmp_path / f"a{suffix}"))
    assert list(recording.channels) == list("xyz")
    assert recording.rate_hz == (None if suffix == ".npy" else 300)
    np.testing.assert_array_equal(recording.samples_for(ZYX), ROWS[:, ::-1])


@pytest.mark.parametrize("suffix", [".npy", ".parquet", ".h5"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(RecordingError, match=f"Cannot read .*a{suffix}"):
        read_recording(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2\n3,4\n", "no header"),
        ("x,X\n1,2\n", "two columns"),
        ("x,y\n1,2\nerr,4\n5,6\n", '"err" in data row 2'),
        ("time,x\n0,1\n0.1,1\n0.2,1\n0.9,1\n", "even steps"),
        ("x,y\n", "no column of numbers"),
        ("", "Cannot read"),
    ],
)
def test_an_unclear_csv_is_refused_with_the_cause(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(RecordingError, match=words):
        read_recording(tmp_path / "a.csv")


def test_an_empty_cell_is_nan(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n,4\n")
    np.testing.assert_array_equal(read_recording(tmp_path / "a.csv").channels["x"], [1, np.nan])


def test_a_wrong_rate_or_channel_is_refused(tmp_path):
    recording = read_recording(write(tmp_path / "a.parquet"))
    with pytest.raises(RecordingError, match="300 Hz, but x is judged at 1000"):
        recording.samples_for([Channel(name="x", rate_hz=1000)])
    with pytest.raises(RecordingError, match="no numeric channel named w; it has x, y, z"):
        recording.samples_for([Channel(name="w", rate_hz=300)])


def test_a_file_of_a_data_set_gets_its_rate_from_the_labels(tmp_path):
    (tmp_path / "good").mkdir()
    path = write(tmp_path / "good" / "a.npy")
    (tmp_path / "labels.csv").write_text(
        "\ufeffFile, Rate_Hz\n\ngood\\a.npy,300\n", encoding="utf-8"
    )
    for data in (tmp_path, path.parent, path):
        (entry,) = find_entries(data)
        assert entry.read().rate_hz == 300
    with pytest.raises(RecordingError, match="both 500 and 300"):
        entry.read(500)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,vb_mm\na,1\n", "with `file`"),
        ("file,vb_mm\na,0,15\n", "row 2: more cells"),
        ("file,vb_mm\na,1\na,2\n", "row 3: a is listed twice"),
        ("file,vb_mm\na,1\nb,\n", "row 3: vb_mm is missing"),
        ("file,vb_mm\na,nan\n", "not a number"),
        ("file,vb_mm\n", "no recording"),
    ],
)
def test_bad_labels_are_refused_by_row(tmp_path, text, words):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(RecordingError, match=words):
        [entry.number("vb_mm") for entry in read_labels(tmp_path)]
