"""Training on the public data sets, and their recordings through the services."""

import json

import h5py
import numpy as np
import pyarrow.parquet
import pytest
from sklearn.metrics import roc_auc_score

from cutwatch.recordings.datasets import find_entries
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.trained import full_profile
from cutwatch.training.scan import Scan
from tests.support.adapters import Adapter, Pump, codes_in
from tests.support.deployment import replace_file
from tests.support.peers import Mosquitto
from tests.support.plc import Plc
from tests.support.processes import Up, json_lines, wait_for


@pytest.fixture(scope="module")
def bosch(real_data, tmp_path_factory):
    data, bundle = real_data / "bosch", tmp_path_factory.mktemp("bosch") / "bundle"
    (summary,) = json_lines("train", "anomaly", data, "--out", bundle, "--windows=30000")
    return bundle, summary, [e for e in find_entries(data) if e.name in summary["held_out"]]


@pytest.mark.timeout(600)
def test_bosch_anomalies(bosch, tmp_path):
    bundle, summary, held_out = bosch
    sheet = [f"{entry.path.resolve()},2000" for entry in held_out]
    (tmp_path / "labels.csv").write_text("\n".join(["file,rate_hz", *sheet]))
    scores = [line["score"] for line in json_lines("predict", bundle, tmp_path)]
    auc = roc_auc_score([entry.cell("label") == "bad" for entry in held_out], scores)
    assert auc >= 0.95 and auc == pytest.approx(summary["scores"]["per_recording"]["auc"], abs=1e-4)

    decisions = json_lines("replay", held_out[0].path, "--model", bundle, "--chunk", 777)
    with h5py.File(held_out[0].path) as file:
        hops = len(file["vibration_data"]) // 200
    assert [int(decision["hop"]) for decision in decisions] == list(range(hops))
    streamed = np.mean([decision["anomaly"]["score"] for decision in decisions])
    assert streamed == pytest.approx(scores[0], abs=1e-4) and not decisions[0]["simulated"]


@pytest.mark.timeout(600)
def test_a_bosch_recording_over_opc_ua_and_mqtt_gives_the_verdicts_of_replay(bosch, tmp_path):
    def send(number, rows):
        plc.send(number, rows)
        mqtt.publish("signal", json.dumps({"counter": number, "samples": rows.tolist()}))

    def verdicts(decisions):
        """Only a live alarm stays latched once its cause has gone."""
        facts = [
            (d["hop"], d["phase"], d["anomaly"]["region"], "ANOMALY" in codes_in(d))
            for d in decisions
        ]
        return facts, pytest.approx([d["anomaly"]["score"] for d in decisions], abs=1e-4)

    bundle, _, held_out = bosch
    bad = min((e for e in held_out if e.cell("label") == "bad"), key=lambda e: e.read().duration_s)
    with h5py.File(bad.path) as file:
        samples = file["vibration_data"][:].astype(np.float32)
    mill = {"bundles": {"anomaly": str(bundle)}, "deadline_ms": 60_000}
    mill["channels"] = [{"name": axis, "rate_hz": 2000} for axis in "xyz"]
    replace_file(
        config := tmp_path / "cutwatch.yaml",
        {"profiles": {"mill": mill}, "machines": {"*": "mill"}},
    )
    with (
        Up(tmp_path / "up.log", config) as up,
        Plc(tmp_path, [*"xyz"], 200) as plc,
        Mosquitto(tmp_path) as broker,
        broker.client() as mqtt,
    ):
        replayed = json_lines("replay", bad.path, f"--gateway={up.gateway}")
        topics = {"mqtt": {"blocks": [{"channels": [*"xyz"], "at": "signal"}]}}
        connections = {
            "plc": plc.connection({"opcua": {"blocks": [plc.blocks]}}),
            "bus": {"protocol": "mqtt", "address": broker.address, "machines": topics},
        }
        with Adapter(tmp_path, up.gateway, connections) as adapter:
            for name in ("mqtt", "opcua"):
                adapter.wait_until_listening(name)
            wait_for(lambda: plc.peer("reads", "counter") > 1)
            with Pump(send, samples, resting=None, length=200) as pump:
                pump.wait()
            for name in ("mqtt", "opcua"):
                wait_for(lambda: len(adapter.decisions(name)) >= len(replayed))  # noqa: B023
                (facts, scores), expected = (
                    verdicts(adapter.decisions(name)[: len(replayed)]),
                    verdicts(replayed),
                )
                assert (facts, scores.expected) == expected
    assert len(replayed) == len(samples) // 200


def test_the_quality_network_learns_from_real_signals(real_data, tmp_path):
    options = ["--out", tmp_path / "bundle", "--windows", 18_000]
    (summary,) = json_lines("train", "quality", real_data / "bosch", *options)
    assert summary["scores"]["label_per_window"]["auc"] > 0.85
    bad = next(name for name in summary["held_out"] if "/bad/" in name)
    (line,) = json_lines("predict", tmp_path / "bundle", real_data / "bosch" / bad)
    assert line["verdict"] == line["cuts"][0]["label"]


def test_nuaa_wear_and_its_dead_sensor(real_data, tmp_path):
    nuaa, bundle = real_data / "nuaa", tmp_path / "bundle"
    (summary,) = json_lines("train", "wear", nuaa, "--out", bundle, "--model=boosted")
    assert "9 folds by tool" in summary["split"]
    assert summary["scores"]["per_cut"]["unjudged_share"] < 0.05

    profile, dead, flagged = full_profile([read_bundle(bundle)]), [], []
    for entry in find_entries(nuaa):
        scan = Scan(entry.read(), profile)
        if np.std(pyarrow.parquet.read_table(entry.path)["vibration_1"].to_numpy()) < 0.02:
            dead.append(entry.path)
            assert np.mean(scan.track("vibration_1").faults > 0) > 0.95
        else:
            flagged += list(sum(track.faults for track in scan.tracks) > 0)
    assert len(dead) == 17 and np.mean(flagged) < 0.01

    # The fault is reported, and blocks no model that does not read that channel.
    (offline,) = json_lines("predict", bundle, dead[-1])
    last = json_lines("replay", dead[-1], "--model", bundle)[-1]
    assert "vibration_1 is dead" in offline["sensor_faults"][0]
    assert (
        last["status"] == "STATUS_CANNOT_JUDGE" and last["reasons"][0]["channel"] == "vibration_1"
    )
    assert last["tool"]["verdict"]["wear"] == f"WEAR_{offline['verdict'].upper()}"
    assert last["tool"]["verdict"]["vbMm"] == pytest.approx(offline["vb_mm"], abs=1e-3)
