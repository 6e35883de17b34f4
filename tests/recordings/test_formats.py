"""Every format gives the same samples, and none gives samples that are not in the file."""

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.files import read_recording
from cutwatch.recordings.formats import parquet
from tests.support.processes import json_lines
from tests.support.recordings import values_of

ROWS = (np.random.default_rng(0).integers(1, 500, (600, 3)) / 512).astype(np.float32)
COLUMNS = dict(zip("xyz", ROWS.T, strict=True))
LVM_HEAD = """LabVIEW Measurement\t
Separator\tTab
Decimal_Separator\t.
X_Columns\tNo
***End_of_Header***\t

Channels\t3\t\t\t
Samples\t600\t600\t600\t
Delta_X\t0.004\t0.004\t0.004\t
***End_of_Header***\t\t\t\t
X_Value\tx\ty\tz\tComment
"""


def write(path):
    lines = [[f"{i / 250:.3f}", *map("{:.9f}".format, row)] for i, row in enumerate(ROWS)]
    match path.suffix:
        case ".npy":
            np.save(path, ROWS)
        case ".parquet":
            parquet.write(path, COLUMNS, 250, simulated=False)
        case ".csv" | ".tsv":
            mark = "," if path.suffix == ".csv" else "\t"
            path.write_text("".join(mark.join(line) + "\n" for line in [["time", *"xyz"], *lines]))
        case ".lvm":
            path.write_text(LVM_HEAD + "".join("\t".join(["", *x[1:]]) + "\n" for x in lines))
        case ".mat":
            scipy.io.savemat(path, {**COLUMNS, "fs": 250})
        case ".wav":
            soundfile.write(path, ROWS, 250, "FLOAT")
        case ".tdms":
            with TdmsWriter(path) as file:
                properties = {"wf_increment": 1 / 250}
                file.write_segment([ChannelObject("g", *c, properties) for c in COLUMNS.items()])
        case _:
            with h5py.File(path, "w") as file:
                file.update({"vibration": ROWS} if path.suffix == ".h5" else COLUMNS)
                file.attrs["rate_hz"] = 250
    return path


BINARY = [".npy", ".parquet", ".h5", ".hdf5", ".mat", ".wav", ".tdms"]


@pytest.mark.parametrize("suffix", [*BINARY, ".csv", ".tsv", ".lvm"])
def test_each_format_gives_the_same_samples(tmp_path, suffix):
    recording = read_recording(write(tmp_path / f"a{suffix}"))
    assert {s.rate_hz for s in recording.signals} == {None if suffix == ".npy" else 250}
    np.testing.assert_equal(values_of(recording), COLUMNS)
    assert recording.fingerprint() == read_recording(write(tmp_path / "b.npy")).fingerprint()


@pytest.mark.parametrize("kept", [0.3, 0.62, 0.99])
@pytest.mark.parametrize("suffix", BINARY)
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = write(tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(RecordingError, match=f"Cannot read .*a{suffix}"):
        read_recording(path)


@pytest.mark.parametrize("suffix", [".csv", ".lvm"])
def test_text_that_stops_within_its_last_row_is_refused(tmp_path, suffix):
    whole = (path := write(tmp_path / f"a{suffix}")).read_bytes()
    for lost in (2, 9, 10, 11, 20):
        path.write_bytes(whole[:-lost])
        with pytest.raises(RecordingError, match="cut short"):
            read_recording(path)
    path.write_bytes(whole[:-1])
    np.testing.assert_equal(values_of(read_recording(path)), COLUMNS)


def test_space_that_a_logger_never_filled_is_not_read_as_zeros(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (1000,), "f4", chunks=(100,))[:300] = 1
    with pytest.raises(RecordingError, match="never written"):
        read_recording(tmp_path / "a.h5")


def test_an_npy_file_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(RecordingError, match="Cannot read"):
        read_recording(tmp_path / "a.npy")


def test_shdr_values_hold_until_they_change_or_are_unavailable(tmp_path):
    changes = ["00|rpm|100|mode|AUTO", "01|rpm|200", "02|rpm|UNAVAILABLE", "03|rpm|300", "04|rpm|0"]
    lines = [f"2020-01-01T00:00:{change[:2]}Z{change[2:]}\n" for change in changes]
    (tmp_path / "a.shdr").write_text("".join(lines))
    (signal,) = read_recording(tmp_path / "a.shdr").signals
    assert (signal.name, signal.rate_hz) == ("rpm", 10)
    np.testing.assert_equal(signal.values.read(0, 40), np.repeat([100, 200, np.nan, 300], 10))


def test_files_as_instruments_write_them(real_data):
    found = {
        path.name: json_lines("inspect", path)[0]["channels"]
        for path in sorted((real_data / "formats").iterdir())
    }
    assert len(found) >= 14 and all(found.values())
    assert [(c["rate_hz"], c["samples"]) for c in found["raw1.tdms"]] == [(50_000, 2000)] * 7
    assert found["raw1.tdms"][0]["mean"] == pytest.approx(0.064708, abs=1e-6)
    assert {(c["rate_hz"], c["samples"]) for c in found["no-header.csv"]} == {(None, 2000)}
    assert "S2rpm" in [channel["name"] for channel in found["lathe-mtconnect.shdr"]]
