"""`cutwatch loadtest` on real services. Times are checked only against stalls that we cause."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest

from cutwatch.demo import CONFIG
from cutwatch.runtime.catalog import SERVICES
from tests.support.processes import CUTWATCH, Up, cutwatch, environment, json_lines
from tests.support.signals import lathe_signal

SHORT = ["loadtest", "--machines=3", "--warm-up=0"]


@contextmanager
def under_load(up, results, *options):
    """Enters about a second into the measured part."""
    command = [*CUTWATCH, *SHORT, "--seconds=5", "--json", f"--gateway={up.gateway}", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment()
    ) as process:
        assert "Measuring" in process.stderr.readline()
        time.sleep(1.5)
        yield process
        out, err = process.communicate()
    results.update(json.loads(out), code=process.returncode, words=err)


def test_the_reference_workload_on_services_of_its_own(config, tmp_path):
    options = [
        "--seconds=6",
        "--goal-ms=60000",
        f"--config={config}",
        f"--report={tmp_path}/a.html",
    ]
    (result,) = json_lines(*SHORT, *options)
    assert (result["decisions"], result["missing"], result["unjudged"]) == (180, 0, 0)
    assert result["cuts"] == 3 and result["goal_met"] and result["simulated"]
    assert 0 < result["p50_ms"] <= result["p99_ms"] <= result["p999_ms"] <= result["max_ms"]
    assert set(result["stages"]) == set(SERVICES)
    assert set(result["servers"]["memory_mb_by_service"]) == {"gateway", *SERVICES}
    assert result["servers"]["cpu_ms_per_decision"] > 0
    page = (tmp_path / "a.html").read_text()
    assert page.count("data:image/png") == 3 and "180 decisions" in page


def test_a_stall_shows_as_latency_and_not_as_less_load(up):
    with under_load(up, result := {}, "--goal-ms=500"), up.frozen("gateway"):
        time.sleep(2)
    assert (result["decisions"], result["missing"], result["code"]) == (150, 0, 1)
    assert result["max_ms"] > 1850 and result["p99_ms"] > 1800 and "p99 is" in result["words"]
    assert result["generator"]["lag_max_ms"] < result["max_ms"] / 2  # it went on sending


def test_a_generator_that_falls_behind_says_so(up):
    with under_load(up, result := {}) as process:
        process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
    assert not result["generator"]["kept_up"] and result["generator"]["lag_max_ms"] > 850
    assert result["decisions"] == 150 and "did not keep up" in result["words"]


def test_a_late_model_gives_unjudged_decisions_with_their_cause(up):
    options = ["--machine=hasty-*", "--goal-ms=60000"]
    with under_load(up, result := {}, *options), up.frozen("cnn-quality"):
        time.sleep(2.2)
    assert result["missing"] == 0 and result["unjudged"] > 0 and result["code"] == 1
    assert "cnn-quality missed the deadline" in result["unjudged_causes"]


def test_a_gateway_that_goes_away_leaves_decisions_missing(config, tmp_path):
    with Up(tmp_path / "log", config) as up, under_load(up, result := {}, "--goal-ms=60000"):
        up.process.terminate()
    assert 0 < result["missing"] == 150 - result["decisions"] and result["code"] == 1


def test_the_search_finds_no_machine_for_a_goal_that_none_can_meet(up, tmp_path):
    options = ["--seconds=0.5", "--find-max", "--goal-ms=0.001", f"--report={tmp_path}/a.html"]
    done = cutwatch(*SHORT, *options, f"--gateway={up.gateway}", "--json", check=False)
    result = json.loads(done.stdout)
    assert (done.returncode, result["max_machines"], result["goal_met"]) == (1, 0, False)
    assert [trial["machines"] for trial in result["trials"]] == [3, 1]
    assert (tmp_path / "a.html").read_text().count("data:image/png") == 4


@pytest.mark.parametrize("chunk_ms", [7, 1000])
def test_own_recordings_in_any_chunks_leave_real_machines_alone(chunk_ms, up, client, tmp_path):
    file = tmp_path / "<b>.npy"
    np.save(file, lathe_signal(3)[:, :1])
    options = [f"--workload={file}", "--rate=1024", f"--chunk-ms={chunk_ms}", "--seconds=1.5"]
    with client.stream("bare-1") as real:
        report = f"--report={tmp_path}/a.html"
        (result,) = json_lines(*SHORT, *options, f"--gateway={up.gateway}", report)
        real.send(np.ones(2048))
        assert real.receive().hop == 0
    assert (result["decisions"], result["missing"], result["simulated"]) == (45, 0, False)
    assert result["unjudged_causes"] == {"the profile names no bundle to judge by": 45}
    assert "<b>" not in (tmp_path / "a.html").read_text()


def test_mistakes_get_one_sentence(up, tmp_path):
    np.save(tmp_path / "five.npy", np.ones((100, 5)))
    remote = ["--gateway", up.gateway]
    mistakes = {
        "must hold a *": [*remote, "--machine", "sim-lathe-1"],
        "Unknown machine m-loadtest-1": [*remote, "--machine", "m-*"],
        "No family of machines fits": [*remote, "--workload", tmp_path / "five.npy"],
        "no file refrence": [*remote, "--workload", "refrence"],
        "either --gateway": [*remote, "--config", CONFIG],
        "--tls needs --gateway": ["--tls", tmp_path],
        "ca.crt": [*remote, "--tls", tmp_path],
        "already exists": [*remote, "--report", tmp_path / "five.npy"],
        "at most 4096": ["--machines", 10**9],
    }
    for words, options in mistakes.items():
        done = cutwatch("loadtest", *options, check=False)
        assert (done.returncode, done.stdout) == (1, "") and "Traceback" not in done.stderr
        assert words in done.stderr.splitlines()[-1]
