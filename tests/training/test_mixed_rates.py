"""The wear paper's eleven channels, at three rates, through every wear model."""

import json

import numpy as np
import pytest

from tests.support.processes import cutwatch, json_lines
from tests.support.recordings import write_mixed, write_rows

RATES = {"ae": 8000} | {f"force_{n}": 2000 for n in "xyz"} | {f"drive_{n}": 250 for n in range(7)}


def write_cut(path, vb_mm, rng):
    channels = {name: rng.normal(0, 1, 2 * rate_hz) for name, rate_hz in RATES.items()}
    for name in ("ae", "force_x", "force_y", "drive_3"):
        channels[name] *= 1 + 10 * vb_mm
    write_mixed(path, RATES, channels)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("mixed"), np.random.default_rng(0)
    rows = [
        {"file": f"{tool}{cut}.h5", "tool": tool, "vb_mm": vb_mm}
        for tool in "abc"
        for cut, vb_mm in enumerate([0.04, 0.07, 0.1, 0.2, 0.22, 0.25, 0.35, 0.38, 0.4])
    ]
    for row in rows:
        write_cut(folder / row["file"], row["vb_mm"], rng)
    write_rows(folder / "labels.csv", rows)
    write_cut(folder / "worn.h5", 0.37, rng)
    return folder


@pytest.mark.parametrize(
    "model",
    ["bagged", *(pytest.param(name, marks=pytest.mark.slow) for name in ("boosted", "lstm", None))],
)
def test_each_model_is_served(data, tmp_path, model):
    options = [f"--model={model}"] if model else ["--channel=ae"]
    (summary,) = json_lines("train", "wear", data, "--out", tmp_path / "b", *options)
    manifest = json.loads((tmp_path / "b" / "manifest.json").read_text())
    assert summary["scores"]["per_cut"]["accuracy"] > 0.85
    if model is None:
        tried = json.loads((tmp_path / "b" / "training.json").read_text())["candidates"]
        merits = {each["name"]: each["figures"]["macro_f1"][0] for each in tried}
        assert len(merits) == 4 and merits[manifest["model"]] == max(merits.values())
    elif model == "lstm":
        assert (manifest["frames"], len(manifest["inputs"])) == (100, 4)
    else:
        assert sum(map(len, manifest["features"])) == 308
    (offline,) = json_lines("predict", tmp_path / "b", data / "worn.h5")
    verdict = json_lines("replay", data / "worn.h5", "--model", tmp_path / "b")[-1]["tool"]
    assert (offline["verdict"], verdict["verdict"]["wear"]) == ("red", "WEAR_RED")
    assert verdict["verdict"]["vbMm"] == pytest.approx(offline["vb_mm"], abs=1e-3)


def test_a_network_refuses_inputs_of_two_rates(data, tmp_path):
    options = ["--head=vb_mm=3", "--channel=ae", "--channel=force_x"]
    done = cutwatch("train", "quality", data, "--out", tmp_path / "b", *options, check=False)
    assert "name channels of one rate" in done.stderr and done.returncode == 1
