"""From `simulate` through `train` to `predict` and `replay`, on small budgets."""

import pytest

from cutwatch.recordings.datasets import Entry, read_labels
from cutwatch.tool_wear_classifier.svm import CLASSES, wear_classes
from cutwatch.training.job import TrainingError
from cutwatch.training.quality import HEADS, class_of
from cutwatch.training.splits import three_way
from tests.support.processes import cutwatch, json_lines


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Sets to train on, and sets from another seed to judge."""
    root = tmp_path_factory.mktemp("data")
    for kind in ("turning", "faults"):
        cutwatch("simulate", kind, "--out", root / kind, "--passes", 80)
        cutwatch("simulate", kind, "--out", root / f"new-{kind}", "--passes", 24, "--seed", 9)
    return root


def trained(kind, data, tmp_path, *options):
    (summary,) = json_lines("train", kind, data, "--out", tmp_path / kind, *options)
    assert summary["simulated"]
    return tmp_path / kind, summary


def test_anomaly(data, tmp_path):
    bundle, summary = trained("anomaly", data / "faults", tmp_path, "--windows", 20_000)
    assert summary["scores"]["auc_per_recording"] >= 0.95 and len(summary["held_out"]) == 16
    verdicts = [line["verdict"] for line in json_lines("predict", bundle, data / "new-faults")]
    labels = [entry.text("label") for entry in read_labels(data / "new-faults")]
    assert sum(a == b for a, b in zip(verdicts, labels, strict=True)) >= 22


def test_quality(data, tmp_path):
    bundle, summary = trained("quality", data / "turning", tmp_path, "--windows", 10_000)
    assert summary["scores"]["ra_um"]["window_f1_while_cutting"] > 0.9
    entries = read_labels(data / "new-turning")
    lines = json_lines("predict", bundle, data / "new-turning")
    truth = [class_of(HEADS[0], entry.number("ra_um")) for entry in entries]
    assert sum(a["cuts"][0]["ra_um"] == b for a, b in zip(lines, truth, strict=True)) >= 22
    decisions = json_lines("replay", entries[1].path, "--model", bundle)
    assert [int(decision["hop"]) for decision in decisions] == list(range(4, 63))
    assert decisions[30]["quality"]["heads"][0]["label"] == truth[1]
    assert decisions[30]["quality"]["bundleVersion"] == summary["version"]


def test_wear(data, tmp_path):
    channels = [
        f"--channel={name}" for name in ("x_torque", "z_torque", "spindle_torque", "z_velocity")
    ]
    bundle, summary = trained("wear", data / "turning", tmp_path, *channels)
    assert "by tool" in summary["split"]
    lines = json_lines("predict", bundle, data / "new-turning")
    truth = [entry.number("vb_mm") for entry in read_labels(data / "new-turning")]
    assert (
        sum(abs(line["vb_mm"] - vb_mm) for line, vb_mm in zip(lines, truth, strict=True))
        < 24 * 0.05
    )
    assert all(line["verdict"] == CLASSES[wear_classes(line["vb_mm"])] for line in lines)


def test_training_is_repeatable(data, tmp_path):
    versions = {
        trained("anomaly", data / "new-faults", tmp_path / run, "--windows", 1500)[1]["version"]
        for run in "ab"
    }
    assert len(versions) == 1


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (-20.1, "out_of_range"),
        (-20, "-20..0"),
        (0, "0..20"),
        (80, "20..80"),
        (80.1, "out_of_range"),
    ],
)
def test_a_part_outside_the_ranges_has_a_class_of_its_own(value, label):
    assert class_of(HEADS[2], value) == label


def test_a_split_keeps_groups_whole_and_labels_on_every_side(tmp_path):
    entries = [Entry(str(n), tmp_path, {"machine": f"m{n % 10}"}) for n in range(60)]
    labels = [n // 10 % 2 for n in range(60)]
    split = three_way(entries, labels, "machine", seed=0)
    sides = (split.train, split.validation, split.test)
    assert sorted(n for side in sides for n in side) == list(range(60))
    assert sum(len({n % 10 for n in side}) for side in sides) == 10
    assert all({labels[n] for n in side} == {0, 1} for side in sides)
    with pytest.raises(TrainingError, match="Too little data"):
        three_way(entries[:12], labels[:12], None, seed=0)
