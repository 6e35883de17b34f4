"""From `simulate` through `train` to `evaluate`, `predict` and `replay`, on small budgets."""

import base64
import json
import re
import shutil

import pytest

from cutwatch.tool_wear_classifier.classes import CLASSES, wear_classes
from tests.support.processes import cutwatch, json_lines
from tests.support.recordings import read_rows, write_rows


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Sets to train on, and sets from another seed to judge."""
    root = tmp_path_factory.mktemp("data")
    for kind in ("turning", "faults"):
        cutwatch("simulate", kind, "--out", root / kind, "--passes", 80)
        cutwatch("simulate", kind, "--out", root / f"new-{kind}", "--passes", 24, "--seed", 9)
    cutwatch("simulate", "parts", "--out", root / "parts", "--passes", 16)
    return root


def trained(kind, data, tmp_path, *options):
    (summary,) = json_lines("train", kind, data, "--out", tmp_path / kind, *options)
    assert summary["simulated"]
    return tmp_path / kind, summary


def evaluated(bundle, data, report):
    (result,) = json_lines("evaluate", bundle, data, "--out", report)
    page = report.read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) >= 6 and "simulated data" in page
    for source in sources:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[:4] == b"\x89PNG"
    return result, page


def test_anomaly(data, tmp_path):
    bundle, summary = trained("anomaly", data / "faults", tmp_path, "--windows", 20_000)
    assert summary["scores"]["per_recording"]["auc"] >= 0.95 and len(summary["held_out"]) == 16
    verdicts = [line["verdict"] for line in json_lines("predict", bundle, data / "new-faults")]
    labels = [row["label"] for row in read_rows(data / "new-faults" / "labels.csv")]
    assert sum(a == b for a, b in zip(verdicts, labels, strict=True)) >= 22

    # Under other names and in good and bad folders, what it was trained on is still left out.
    renamed = tmp_path / "renamed"
    for row in read_rows(data / "faults" / "labels.csv"):
        (renamed / row["label"]).mkdir(parents=True, exist_ok=True)
        name = f"<b onclick=$^$>{row['file'].removeprefix('passes/')}"
        shutil.copy(data / "faults" / row["file"], renamed / row["label"] / name)
    result, page = evaluated(bundle, renamed, tmp_path / "report.html")
    assert sorted(n[-12:] for n in result["scored"]) == [n[-12:] for n in summary["held_out"]]
    # Folders do not say when a fault starts, so time counts from the start of the recording.
    ours, theirs = result["scores"]["per_recording"], summary["scores"]["per_recording"]
    assert {name for name in ours if ours[name] != theirs[name]} == {
        "median_s_to_alarm",
        "longest_s_to_alarm",
    }
    assert 0.5 < theirs["median_s_to_alarm"] < 1 < ours["median_s_to_alarm"]
    assert "&lt;b onclick" in page and "<b onclick" not in page


@pytest.mark.parametrize(
    "options",
    [["--all-axes", "--folds=2"], ["--model=cnn-lstm", "--split=paper"], ["--model=wavelet-lstm"]],
)
@pytest.mark.slow
def test_the_other_anomaly_models_learn_too(data, tmp_path, options):
    _, summary = trained("anomaly", data / "new-faults", tmp_path, "--windows=8000", *options)
    assert summary["scores"]["per_second"]["auc"] > 0.85
    if "--folds=2" in options:
        assert summary["scores"]["per_recording"]["cases"] == 24 and summary["held_out"] == []


@pytest.mark.slow
def test_quality(data, tmp_path):
    bundle, summary = trained("quality", data / "turning", tmp_path, "--windows", 10_000)
    assert summary["scores"]["ra_um_per_window"]["macro_f1_while_cutting"] > 0.9
    result, _ = evaluated(bundle, data / "new-turning", tmp_path / "report.html")
    assert result["scores"]["ra_um_per_pass"]["accuracy"] > 0.9 and len(result["scored"]) == 24
    second = data / "new-turning" / "passes" / "0002.parquet"
    (line,) = json_lines("predict", bundle, second)
    decisions = json_lines("replay", second, "--model", bundle)
    assert [int(decision["hop"]) for decision in decisions] == list(range(4, 63))
    assert decisions[30]["quality"]["heads"][0]["label"] == line["cuts"][0]["ra_um"] == "2.5..4.5"
    assert decisions[30]["quality"]["bundleVersion"] == summary["version"]


@pytest.mark.slow
def test_quality_from_two_bars_with_no_profile(data, tmp_path):
    shutil.copytree(data / "parts", tmp_path / "bars", ignore=shutil.ignore_patterns("*.yaml"))
    options = ["--head=ra_um=2", "--window=200", "--step=50", "--windows=4000"]
    options += ["--channel=z_velocity", "--channel=Spindle_Speed"]
    bundle, summary = trained("quality", tmp_path / "bars", tmp_path, "--folds=2", *options)
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert manifest["signals"]["segmentation"]["channel"] == "spindle_speed"
    assert (manifest["inputs"], manifest["window"]) == (["z_velocity", "spindle_speed"], 200)
    assert summary["scores"]["ra_um_per_pass"]["cases"] == 16
    _, paper = trained("quality", tmp_path / "bars", tmp_path / "p", "--split=paper", *options)
    assert paper["scores"]["ra_um_per_window"]["accuracy"] > 0.85 and "flatters" in paper["split"]


def test_wear(data, tmp_path):
    channels = [f"--channel={name}" for name in ("x_torque", "z_torque", "spindle_torque")]
    options = [*channels, "--channel=z_velocity", "--model=svm"]
    bundle, summary = trained("wear", data / "turning", tmp_path, *options)
    assert "by tool" in summary["split"]
    lines = json_lines("predict", bundle, data / "new-turning")
    assert all(line["verdict"] == CLASSES[wear_classes(line["vb_mm"])] for line in lines)
    truth = [float(row["vb_mm"]) for row in read_rows(data / "new-turning" / "labels.csv")]
    error_um = sum(abs(a["vb_mm"] - b) for a, b in zip(lines, truth, strict=True)) * 1000 / 24
    result, _ = evaluated(bundle, data / "new-turning", tmp_path / "new.html")
    assert result["scores"]["per_cut"]["mean_vb_error_um"] == pytest.approx(error_um, abs=0.5)
    assert error_um < 50
    # It was fitted on all of its own data, so those scores must be the cross-validated ones.
    result, _ = evaluated(bundle, data / "turning", tmp_path / "own.html")
    assert result["scores"] == summary["scores"] and result["scored"] == []


@pytest.mark.slow
def test_training_is_repeatable_and_skips_what_is_not_measured(data, tmp_path):
    rows = read_rows(data / "new-faults" / "labels.csv")
    write_rows(sheet := tmp_path / "sheet.csv", [rows[0] | {"label": ""}, *rows[1:]])
    options = ["--windows", 1500, "--labels", sheet]
    runs = [trained("anomaly", data / "new-faults", tmp_path / run, *options) for run in "ab"]
    assert runs[0][1]["version"] == runs[1][1]["version"]
    assert "no label: passes/0001" in (runs[0][0] / "training.json").read_text()
