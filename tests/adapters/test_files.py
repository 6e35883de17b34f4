"""Files that grow, and standard input."""

import json
import subprocess

import numpy as np
import pytest

from cutwatch.adapters.files.growing import Opening
from cutwatch.adapters.files.table import Table
from cutwatch.adapters.troubles import WiringError
from cutwatch.recordings.files import read_recording
from tests.support.adapters import (
    LATHE,
    Adapter,
    Pump,
    codes_in,
    is_stretch_of,
    received,
    write_config,
)
from tests.support.live import GOOD_CUT
from tests.support.processes import CUTWATCH, wait_for
from tests.support.signals import decisions, stream_all

ROWS = np.arange(1200, dtype=np.float32).reshape(-1, 2) + 0.5


def through_table(bench, text, old=0, rate_hz=1000, channels=("x", "y"), piece=997, **blocks):
    wiring = {
        "blocks": [{"channels": channels if isinstance(channels, dict) else [*channels]} | blocks]
    }
    bench.wire(wiring, dict.fromkeys(channels, rate_hz), {"protocol": "file", "path": "-"})
    table, data = Table(bench.config.connections["bus"], bench.port), text.encode()
    table.begin(Opening(data[: min(old, 3000)], old, data[old - 1 : old] in (b"", b"\n")))
    for start in range(old, len(data), piece):
        bench.wait(data[start : start + piece].count(b"\n") / rate_hz)
        table.take(data[start : start + piece])
    return bench.samples(rate_hz)


def lines(form, rows=range(600)):
    return "".join(form.format(*ROWS[row].tolist(), s=row / 1000, ms=row) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + lines("{},{}\n"),
        lines("{}\t{}\r\n"),
        "\ufeffTime [ms];Y [g];note;X [g]\r\n" + lines("{ms};{1};ok;{0}\r\n").replace(".", ","),
        'Logger 3\n\n"stamp","x","y"\n' + lines('"2027-01-04T10:00:{s:06.3f}","{}","{}"\n\n'),
        "t,x,y,\ns,V,V,\n" + lines("{s},{},{},\n"),
    ],
)
def test_a_table_as_software_saves_it_gives_the_same_samples(bench, text):
    np.testing.assert_array_equal(through_table(bench, text), ROWS)


@pytest.mark.parametrize(
    ("form", "blocks"), [("{s},{},{}\n", {}), ("{ms},{},{}\n", {"counter": "time"})]
)
def test_lost_and_broken_rows_are_gaps(bench, form, blocks):
    text = (
        lines(form, [*range(150), *range(151, 200), *range(260, 400)])
        + "0.4,80\n"
        + lines(form, range(401, 600))
    )
    expected = ROWS.copy()
    expected[[150, *range(200, 260), 400]] = np.nan
    expected[500, 1] = np.nan
    found = through_table(bench, "time,x,y\n" + text.replace("1001.5", "OVER"), **blocks)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("old", [100, 3504, 3509])
def test_rows_from_before_the_start_are_not_sent(bench, old):
    text = "x,y\n" + lines("{:06},{:06}\n")
    found = through_table(bench, text, old)
    assert is_stretch_of(found, ROWS) and 0 <= found[0, 0] // 2 - text[4:old].count("\n") <= 1


def test_a_column_that_is_missing_is_named(bench):
    with pytest.raises(WiringError, match="no one column is named x; the columns are 1 to 3"):
        through_table(bench, lines("{s},{},{}\n"))
    numbered = through_table(bench, lines("{s},{1},{0}\n"), channels={"x": 3, "y": 2})
    np.testing.assert_array_equal(numbered, ROWS)
    with pytest.raises(WiringError, match="no one column is named y; the columns are x, z"):
        through_table(bench, "x,z\n" + lines("{},{}\n"))


def test_a_real_export(bench, real_data):
    path = real_data / "formats/bosch-M01-OP12-bad.csv"
    signals = read_recording(path).signals
    names = [signal.name for signal in signals]
    found = through_table(
        bench, path.read_bytes().decode(), rate_hz=2000, channels=names, piece=9973
    )
    assert len(found) == len(signals[0].values) // 200 * 200
    np.testing.assert_array_equal(
        found.T, [signal.values.read(0, len(found)) for signal in signals]
    )


def as_text(rows):
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()


def test_files_that_grow_rotate_and_are_cut_short(up, tmp_path):
    def send(number, rows):
        text, packed = tmp_path / f"daq-{number // 40}.csv", tmp_path / "daq.bin"
        with text.open("ab") as file:
            file.write(b"" if file.tell() else f"n,{','.join(LATHE)}\n".encode())
            file.write(as_text(np.column_stack([100 * number + np.arange(100), rows])))
        with packed.open("ab" if number != 40 else "wb") as file:
            file.write(rows.astype(">f4").tobytes())

    names = ("sim-lathe-text", "sim-lathe-binary")
    text = {
        "path": "daq-*.csv",
        "machines": {names[0]: {"blocks": [{"channels": LATHE, "counter": "n"}]}},
    }
    packed = {"path": "daq.bin", "format": "packed", "byte_order": "ABCD"}
    packed["machines"] = {names[1]: {"blocks": [{"channels": LATHE}]}}
    (tmp_path / "daq.bin").write_bytes(bytes(3200))
    connections = {"text": text | {"protocol": "file"}, "packed": packed | {"protocol": "file"}}
    with Adapter(tmp_path, up.gateway, connections) as adapter:
        wait_for(lambda: "there is no file" in str(adapter.results("decision", names[0])))
        wait_for(lambda: "NO_SIGNAL" in str(adapter.results("decision", names[1])))
        with Pump(send, first=10) as pump:
            for name in names:
                assert is_stretch_of(received(up.gateway, name, 3)[0], np.concatenate(pump.sent))
            wait_for(lambda: pump.number > 45)
            for name in names:
                adapter.wait_for_ok(name)
    faults = [{code for d in adapter.decisions(name) for code in codes_in(d)} for name in names]
    assert faults[0] == set() and "GAP" in faults[1] and "SENSOR_DEAD" not in faults[1]


def test_standard_input_gives_json_lines_until_it_ends(up, client, tmp_path):
    name = "sim-lathe-piped"
    source = {
        "protocol": "file",
        "path": "-",
        "machines": {name: {"blocks": [{"channels": LATHE}]}},
    }
    results = {"protocol": "jsonl", "decisions": "all", "machines": {name: {}}}
    config = write_config(tmp_path, up.gateway, {"in": source, "out": results})
    done = subprocess.run(
        [*CUTWATCH, "adapter", config], input=as_text(GOOD_CUT), capture_output=True, check=True
    )
    said = [json.loads(line) for line in done.stdout.splitlines()]
    scores = [
        each["decision"]["anomaly"]["score"]
        for each in said
        if each.get("decision", {}).get("streamId")
    ]
    expected = [
        decision.anomaly.score for decision in decisions(stream_all(client, name, GOOD_CUT))
    ]
    assert scores == pytest.approx(expected, abs=1e-4) and any("cutReport" in each for each in said)
    assert "ADAPTER_STOPPED" in str([each for each in said if "decision" in each][-1])
