import numpy as np
import openpyxl
import pytest

from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.errors import RecordingError


def wear_of(folder):
    return {entry.name: entry.rows[0].number("vb_mm") for entry in find_entries(folder)}


@pytest.mark.parametrize(
    "text",
    [
        "file,vb_mm\na.npy,0.15\nb.npy,0.3\n",
        "\ufeffFile;VB (mm)\r\na.npy;0,15\r\n\r\nb.npy;0,3\r\n;\r\n",
        "Tool trials, March\n\nFilename,VB\n,mm\na.npy,0.15\nb.npy,0.3",
        'vb_mm,file\n"0,15",a.npy\n"0,3",b.npy\n',
    ],
)
def test_a_saved_sheet_gives_the_clean_ones_labels(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert wear_of(tmp_path) == {"a.npy": 0.15, "b.npy": 0.3}


def test_a_workbook_does_too_but_not_with_a_formula_that_has_no_value(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Trials"], [], ["File", "VB [mm]"], ["a.npy", 0.15], ["b.npy", 0.3]):
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert wear_of(tmp_path) == {"a.npy": 0.15, "b.npy": 0.3}
    sheet.append(["c.npy", "=B5*2"])
    book.save(tmp_path / "labels.xlsx")
    with pytest.raises(RecordingError, match="row 6"):
        wear_of(tmp_path)


def test_folders_give_labels(tmp_path):
    for name in ("m1/good/a.npy", "m1/Bad/a.npy", "loose.npy"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    labels = {entry.name: entry.cell("label") for entry in find_entries(tmp_path)}
    assert labels == {"m1/good/a.npy": "good", "m1/Bad/a.npy": "bad", "loose.npy": ""}


def test_a_file_of_a_data_set_gets_its_rate_from_the_labels(tmp_path):
    (tmp_path / "good").mkdir()
    np.save(path := tmp_path / "good" / "a.npy", np.ones((9, 3)))
    (tmp_path / "labels.csv").write_text("File, Rate_Hz\n\ngood\\A.npy,300\n")
    for data in (tmp_path, path.parent, path):
        (entry,) = find_entries(data)
        assert entry.read().signals[0].rate_hz == 300
    with pytest.raises(RecordingError, match="both 500 and 300"):
        entry.read(500)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,vb_mm\na,1\n", "with `file`"),
        ("file,vb_mm\na,0,15\n", "row 2: more cells"),
        ("file,vb_mm\na,1\na,2\n", "row 3: a is listed twice"),
        ("file,vb_mm\na,1\nb,\n", "row 3: vb_mm is missing"),
        ("file,vb_mm\na,nan\n", "row 2: vb_mm is"),
        ("file,vb_mm\n", "no recording"),
    ],
)
def test_bad_labels_are_refused_by_row(tmp_path, text, words):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(RecordingError, match=words):
        wear_of(tmp_path)
