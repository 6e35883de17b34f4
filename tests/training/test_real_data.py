"""Default training on the public data sets, and their recordings through the services."""

import h5py
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cutwatch.recordings.datasets import read_labels
from tests.support.processes import json_lines


@pytest.mark.timeout(600)
def test_bosch_anomalies(real_data, tmp_path):
    bosch, bundle = real_data / "bosch", tmp_path / "bundle"
    (summary,) = json_lines("train", "anomaly", bosch, "--out", bundle)
    held_out = [entry for entry in read_labels(bosch) if entry.name in summary["held_out"]]
    sheet = [f"{entry.path.resolve()},2000" for entry in held_out]
    (tmp_path / "labels.csv").write_text("\n".join(["file,rate_hz", *sheet]))
    scores = [line["score"] for line in json_lines("predict", bundle, tmp_path)]
    auc = roc_auc_score([entry.text("label") == "bad" for entry in held_out], scores)
    assert auc >= 0.95 and auc == pytest.approx(summary["scores"]["auc_per_recording"], abs=1e-4)

    decisions = json_lines("replay", held_out[0].path, "--model", bundle, "--chunk", 777)
    with h5py.File(held_out[0].path) as file:
        hops = len(file["vibration_data"]) // 200
    assert [int(decision["hop"]) for decision in decisions] == list(range(hops))
    streamed = np.mean([decision["anomaly"]["score"] for decision in decisions])
    assert streamed == pytest.approx(scores[0], abs=1e-4) and not decisions[0]["simulated"]


def test_nuaa_wear(real_data, tmp_path):
    nuaa, bundle = real_data / "nuaa", tmp_path / "bundle"
    (summary,) = json_lines("train", "wear", nuaa, "--out", bundle)
    assert "9 folds by tool" in summary["split"] and summary["scores"]["unjudged_share"] < 0.05
    entry = read_labels(nuaa)[20]
    (offline,) = json_lines("predict", bundle, entry.path)
    decisions = json_lines("replay", entry.path, "--model", bundle)
    assert [int(decision["hop"]) for decision in decisions] == list(range(len(entry.read()) // 30))
    verdict = decisions[-1]["tool"]["verdict"]
    assert verdict["wear"] == f"WEAR_{offline['verdict'].upper()}"
    assert verdict["vbMm"] == pytest.approx(offline["vb_mm"], abs=1e-3)
