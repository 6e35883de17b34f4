"""From a machine with no model, through `record`, `inspect` and `train`, to a served one."""

import signal

import numpy as np
import pytest
import yaml

from cutwatch.client import Client, Context, Status
from cutwatch.recordings.files import read_recording
from tests.support.processes import Running, Up, cutwatch, json_lines
from tests.support.recordings import read_rows, values_of, write_rows

RULE = {"rule": "energy", "channel": "load", "measure": "mean", "start_above": 5, "stop_below": 4}
CHANNELS = [
    {"name": "vib/x", "rate_hz": 1000, "gain": 0.5, "offset": 1},
    {"name": "load", "rate_hz": 10, "kind": "held"},
]
TIME_S = np.arange(2000) / 1000


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    path = tmp_path_factory.mktemp("bare") / "cutwatch.yaml"
    profiles = {
        "ruled": {"channels": CHANNELS, "segmentation": RULE},
        "plain": {"channels": CHANNELS, "block_s": 6},
    }
    machines = {f"{name}-*": name for name in profiles}
    path.write_text(yaml.safe_dump({"profiles": profiles, "machines": machines}))
    with Up(path.with_name("log"), path) as running:
        yield running


def cycle(seed, chatters=False):
    """2 s of rest, a cut of 2 s, and 2 s of rest."""
    vibration = np.random.default_rng(seed).normal(0, 0.2, 6000).astype(np.float32)
    vibration[2000:4000] += 3 * np.sin(2 * np.pi * (310 if chatters else 60) * TIME_S)
    return {"vib/x": vibration, "load": np.repeat([0, 9, 0], 20)}


def recording(bare, machine, out, *options):
    arguments = ["record", machine, "--gateway", bare.gateway, "--out", out, *options]
    running = Running(out.with_suffix(".log"), *arguments)
    running.wait_for_log("Recording")
    return running


def test_a_recorded_and_labelled_machine_gets_a_served_model(bare, tmp_path):
    data, bundle = tmp_path / "data", tmp_path / "bundle"
    with recording(bare, "ruled-1", data, "--cuts", 12) as recorder:
        with Client(bare.gateway) as client, client.stream("ruled-1") as stream:
            for number in range(13):
                stream.send(cycle(number, number % 2), context=Context(tool="T4", part="=1+1"))
                if number == 5:
                    stream.tool_replaced()
        assert recorder.process.wait(60) == 0
    rows = read_rows(data / "labels.csv")
    assert [row["tool"][:9] for row in rows] == ["T4 edge 1"] * 6 + ["T4 edge 2"] * 6
    assert {(row["part"], row["note"]) for row in rows} == {("'=1+1", "")}
    saved = values_of(read_recording(data / rows[3]["file"]))
    start = 2000 - 100 * int(np.argmax(saved["load"]))
    assert start <= 1000 and len(saved["vib/x"]) >= 4000
    sent = cycle(3, True)["vib/x"][start : start + len(saved["vib/x"])]
    np.testing.assert_allclose(saved["vib/x"], sent, atol=1e-6)

    done = cutwatch("train", "anomaly", data, "--out", bundle, check=False)
    assert "row 2: label is missing" in done.stderr
    times = {"fault_start_s": (2000 - start) / 1000, "fault_end_s": (4000 - start) / 1000}
    labels = [row | times | {"label": ["good", "bad"][n % 2]} for n, row in enumerate(rows)]
    write_rows(data / "labels.csv", labels)
    cutwatch("train", "anomaly", data, "--out", bundle, "--windows", 4000)
    with Up(tmp_path / "log", bundle / "cutwatch.yaml") as up, Client(up.gateway) as client:
        for chatters in (False, True):
            with client.stream("any-name", replay=True) as stream:
                stream.send(cycle(99, chatters))
                stream.finish()
                statuses = {decision.status for decision in stream.decisions()}
            assert (Status.ALARM in statuses) == chatters and Status.CANNOT_JUDGE not in statuses


def test_with_no_rule_it_records_blocks_and_inspect_finds_a_rule(bare, tmp_path):
    data = tmp_path / "data"
    with recording(bare, "plain-1", data) as recorder:
        with Client(bare.gateway) as client, client.stream("plain-1") as stream:
            stream.send(cycle(1))
            stream.send({name: x[: len(x) // 2] for name, x in cycle(2).items()})
        recorder.wait_for_log("00002.h5")  # the machine fell silent
        recorder.process.send_signal(signal.SIGINT)
        assert recorder.process.wait(30) == 0
    assert [row["seconds"] for row in read_rows(data / "labels.csv")] == ["6", "3"]
    first, saved, plot = data / "cuts" / "00001.h5", tmp_path / "p.yaml", tmp_path / "p.png"
    (facts,) = json_lines("inspect", first, "--save-profile", saved, "--plot", plot)
    assert [(c["name"], c["rate_hz"], c["samples"]) for c in facts["channels"]] == [
        ("vib/x", 1000, 6000),
        ("load", 10, 60),
    ]
    assert facts["cuts_s"] == [[2, 4]] and plot.read_bytes().startswith(b"\x89PNG")
    assert yaml.safe_load(saved.read_text())["channels"][0]["gain"] == 0.5
    assert json_lines("inspect", first, "--profile", saved)[0]["cuts_s"] == [[2, 4]]
