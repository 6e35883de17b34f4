import os
import signal
import socket

import psutil
import pytest

from cutwatch.demo import CONFIG
from tests.support.processes import Running, cutwatch, json_lines, wait_for

ANOMALY = CONFIG.parent / "bundles" / "anomaly"


@pytest.fixture(scope="module")
def passes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "passes"
    cutwatch("simulate", "turning", "--out", folder, "--passes", 3, "--seed", 5)
    return folder


def alive(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def test_the_demo_judges_four_lathes_and_alarms_on_the_one_with_chatter():
    lines = json_lines("demo", "--seconds", 5)
    for number in range(1, 5):
        own = [line for line in lines if line["machine"] == f"sim-lathe-{number}"]
        assert [int(line["hop"]) for line in own] == list(range(4, 50))
        assert any(line["status"] == "STATUS_ALARM" for line in own) == (number == 2)
    assert all(line["simulated"] for line in lines)


def test_the_demos_view_shows_the_alarm():
    shown = cutwatch("demo", "--seconds", 4).stdout
    assert "injecting chatter" in shown and "sim-lathe-2 ALARM" in shown


@pytest.mark.parametrize(
    ("command", "ready", "how"),
    [
        (["demo"], "injecting", signal.SIGINT),
        (["up", "--port=0"], "is ready", signal.SIGTERM),
        (["up", "--port=0"], "is ready", signal.SIGKILL),
        (["up", "--port=0"], "", signal.SIGINT),
    ],
)
def test_no_process_is_left_behind(tmp_path, command, ready, how):
    with Running(tmp_path / "log", *command, *["--json"] * (command == ["demo"])) as running:
        running.wait_for_log(ready)
        wait_for(lambda: len(running.children()) == 7)
        children = running.children()
        os.killpg(running.process.pid, how)  # as a terminal does
        code = running.process.wait(30)
        if how == signal.SIGKILL:
            wait_for(lambda: not alive(children))
        else:
            assert code == 0 and not alive(children)


def test_replay_through_a_running_gateway_at_any_chunk_and_speed(up, passes):
    file = passes / "passes" / "0003.parquet"
    plain = json_lines("replay", file, "--gateway", up.gateway)
    paced = json_lines("replay", file, "--gateway", up.gateway, "--chunk", 37, "--speed", 20)
    assert [line["phase"] for line in plain] == [line["phase"] for line in paced]
    assert len(plain) == 41 and plain[-1]["tool"]["verdict"]["wear"] == "WEAR_GREEN"
    assert (
        "41 decisions on 4.5 s: 41 OK." in cutwatch("replay", file, "--gateway", up.gateway).stdout
    )


def test_predict_goes_on_past_a_bad_file(passes, tmp_path):
    (tmp_path / "a.parquet").write_bytes(b"not parquet")
    (tmp_path / "b.parquet").write_bytes((passes / "passes" / "0003.parquet").read_bytes())
    done = cutwatch("predict", ANOMALY, tmp_path, check=False)
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["unknown", "good"]
    assert done.returncode == 1 and "a.parquet" in done.stderr


def test_mistakes_get_one_sentence(up, passes, tmp_path):
    file = passes / "passes" / "0001.parquet"
    (tmp_path / "lone.parquet").write_bytes(file.read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        mistakes = {
            f"Port {port} is in use or": ["up", "--port", port],
            f"Cannot listen on 127.0.0.1:{port};": ["serve", "segmentation", "--port", port],
            "missing.yaml": ["up", "--config", "missing.yaml"],
            "no service lathe": ["serve", "lathe"],
            "--replica x": ["serve", "gateway", "--replica", "x"],
            "already exists": ["simulate", "turning", "--out", passes],
            "not empty": ["train", "wear", passes, "--out", passes],
            "labels.csv": ["train", "wear", tmp_path, "--out", tmp_path / "out"],
            "either --gateway": ["replay", file],
            "no file missing.h5": ["replay", "missing.h5", "--model", ANOMALY],
            "both 2000 and 1000": ["replay", file, "--model", ANOMALY, "--rate", 2000],
            "one bundle of each": ["replay", file, "--model", ANOMALY, "--model", ANOMALY],
            "Unknown machine m9": ["replay", file, "--gateway", up.gateway, "--machine", "m9"],
            "give --machine": ["replay", tmp_path / "lone.parquet", "--gateway", up.gateway],
            "either --config": ["up", "--config", CONFIG, "--model", ANOMALY],
            "--head is only for quality": ["train", "wear", passes, "--out=x", "--head=ra_um"],
            "no column label": ["train", "anomaly", passes, "--out", tmp_path / "out"],
            "--device tpu9": ["train", "quality", passes, "--out=x", "--device=tpu9"],
            "rising limits": ["train", "quality", passes, "--out=x", "--head=ra_um=3,1"],
            "inspect takes one": ["inspect", passes],
            "another name": ["evaluate", ANOMALY, passes, "--out", file],
            "Unknown machine m8": ["record", "m8", "--gateway", up.gateway, "--out=x"],
            "is not a bundle": ["predict", tmp_path, passes],
        }
        for words, arguments in mistakes.items():
            done = cutwatch(*arguments, check=False)
            assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), (
                done.stderr
            )
            assert words in done.stderr
    assert not (tmp_path / "out").exists()
