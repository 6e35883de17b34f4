"""Tables as people save them."""

import numpy as np
import pytest

from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.files import read_recording
from cutwatch.runtime.profile import Channel
from tests.support.recordings import values_of

X, Y = np.random.default_rng(1).normal(0, 3, (2, 200)).round(3).astype(np.float32)
BODY = [f"{i / 100:.2f},{x:.3f},{y:.3f}" for i, (x, y) in enumerate(zip(X, Y, strict=True))]
CLEAN = ["time,x,y", *BODY]
GERMAN = [line.replace(",", ";").replace(".", ",") for line in CLEAN]
SAVED = {
    "semicolons": [line.replace(",", ";") for line in CLEAN],
    "decimal commas": GERMAN,
    "a BOM": ["\ufeff" + CLEAN[0], *BODY],
    "title rows": ["Logger 7, export", "Operator: 12,,", "", *CLEAN],
    "a units row": [CLEAN[0], "s,g,g", *BODY],
    "units in brackets": ["Time [s],x [g],y (g)", *BODY],
    "blank rows": [*CLEAN[:50], "", *CLEAN[50:], ",,", ""],
    "quotes": [",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN],
    "row numbers": ["," + CLEAN[0], *(f"{i},{line}" for i, line in enumerate(BODY))],
    "no header": BODY,
    "everything": ["\ufeffMessung 3;;", GERMAN[0], "s;g;g", *GERMAN[1:], ";;"],
}


def read(tmp_path, lines, end="\n"):
    (tmp_path / "a.csv").write_bytes(end.join([*lines, ""]).encode())
    return read_recording(tmp_path / "a.csv")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("how", SAVED)
def test_a_saved_table_gives_the_clean_ones_result(tmp_path, how, end):
    wanted = [Channel(name=name, rate_hz=100) for name in "YX"]
    recording = read(tmp_path, SAVED[how], end).named_as("xy").fitted(wanted)
    np.testing.assert_equal(values_of(recording), {"Y": Y, "X": X})


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["x,X", "1,2"], "two columns"),
        (["x,y", "1,2", "err,4", "5,6"], "err"),
        (["time,x", "0.1,1", "0.2,1", "0.3,1", "0.05,1", "0.5,1"], "back"),
        (["x,y"], "Cannot read"),
        ([], "Cannot read"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, lines, words):
    with pytest.raises(RecordingError, match=words):
        read(tmp_path, lines)


def test_an_empty_cell_is_missing(tmp_path):
    np.testing.assert_equal(values_of(read(tmp_path, ["x,y", "1,2", ",4"]))["x"], [1, np.nan])


def test_irregular_times_are_resampled_and_said_to_be(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.015, 500))
    recording = read(tmp_path, ["time,x", *(f"{t:.6f},{3 * t:.6f}" for t in times)])
    (signal,) = recording.signals
    grid = times[0] + np.arange(len(signal.values)) / signal.rate_hz
    np.testing.assert_allclose(values_of(recording)["x"], 3 * grid, atol=1e-4)
    assert signal.rate_hz == pytest.approx(100, rel=0.05) and "Resampled" in recording.notes[0]


def test_a_long_gap_stays_a_gap(tmp_path):
    recording = read(tmp_path, CLEAN[:51] + CLEAN[151:])
    np.testing.assert_equal(values_of(recording)["x"], [*X[:50], *[np.nan] * 100, *X[150:]])
    assert [piece for piece in recording.pieces() if isinstance(piece, float)] == [0.99]


def test_a_wrong_or_unknown_rate_or_channel_is_refused(tmp_path):
    recording = read(tmp_path, CLEAN)
    with pytest.raises(RecordingError, match="100 Hz, but x is judged at 1000"):
        recording.fitted([Channel(name="x", rate_hz=1000)])
    with pytest.raises(RecordingError, match="no numeric channel named w; it has x, y"):
        recording.fitted([Channel(name="w", rate_hz=100)])
    with pytest.raises(RecordingError, match="unknown; give it with --rate"):
        read(tmp_path, ["x", "1", "2"]).fitted([Channel(name="x", rate_hz=100)])
    with pytest.raises(RecordingError, match="x in g, but it is judged in mg"):
        read(tmp_path, SAVED["a units row"]).check_unit("x", "mg")
