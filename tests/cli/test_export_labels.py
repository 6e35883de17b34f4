"""From labels on live machines to trained bundles."""

import csv

import numpy as np

from cutwatch.client import Context
from cutwatch.recordings.datasets import find_entries
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.signals import CHANNELS
from tests.support.live import CALM, GOOD_CUT, live
from tests.support.processes import cutwatch, json_lines
from tests.support.signals import lathe_signal, reports


def test_one_command_exports_labels_that_train_reads(up, client, tmp_path):
    name, data, wears_mm = "sim-lathe-labelled", tmp_path / "data", [0.05, 0.2, 0.35]
    export = ["export-labels", "--gateway", up.gateway, "--machine", name, "--out", data]
    assert "label some first" in cutwatch(*export, check=False).stderr and not data.exists()
    with live(client, name) as machine:
        for edge in range(3):
            for number, vb_mm in enumerate(wears_mm):
                signal = lathe_signal(4.5, seed=10 * edge + number, vb_mm=vb_mm)
                machine.run(signal, cuts=1, context=Context(tool="T1", part="=2+2"))
                cut_id = reports(machine.outputs)[-1].cut_id
                assert client.label(name, cut_id, "lab", vb_mm=vb_mm, ra_um=2 + 2 * number).recorded
            client.tool_replaced(name, "setter")
        for number in range(8):
            signal = lathe_signal(4.5, seed=number, fault=Fault.CHATTER, fault_s=(1.5, 3.5))
            machine.run(np.r_[signal, CALM], cuts=1)
            client.acknowledge(machine.alarms[-1], "operator")
            client.label(name, machine.alarms[-1].alarm_id, "operator", true_fault=number % 2 == 0)
        machine.run(GOOD_CUT, cuts=1)
        client.label(name, cut_id := reports(machine.outputs)[-1].cut_id, "lab", vb_mm=0.1)
        client.label(name, cut_id, "lab")

    assert "17 recordings" in cutwatch(*export).stderr
    with (data / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == [""] * 9 + ["bad", "good"] * 4
    assert [float(row["vb_mm"]) for row in rows[:9]] == wears_mm * 3
    assert len({row["tool"] for row in rows[:9]}) == 3 and rows[0]["part"] == "'=2+2"
    assert 1.8 < float(rows[9]["fault_end_s"]) - float(rows[9]["fault_start_s"]) < 2.3
    first = find_entries(data)[0].read()
    sent = lathe_signal(4.5, seed=0)[900:3500, CHANNELS.index("vibration_z")]
    np.testing.assert_array_equal(np.concatenate([p["vibration_z"] for p in first.pieces()]), sent)

    quick = {
        "anomaly": ["--windows=2000"],
        "wear": ["--model=svm", "--feature=z_torque.mean"],
        "quality": ["--windows=500", "--head=ra_um=2"],
    }
    for kind, options in quick.items():
        (trained,) = json_lines("train", kind, data, "--out", tmp_path / kind, *options)
        assert trained["simulated"] and trained["scores"]
