"""The package as users get it: in a new environment, outside the checkout, without torch."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.processes import environment

ROOT = Path(__file__).parent.parent
pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


@pytest.fixture
def run(tmp_path):
    def run(*command, check=True):
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=environment()
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def test_git_gives_the_same_files_as_the_wheel(wheel, run, tmp_path):
    def files(path):
        with ZipFile(path) as archive:
            return set(archive.namelist())

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    assert files(tmp_path / wheel.name) == files(wheel)


def test_a_plain_install_runs_the_demo(wheel, run, tmp_path):
    run(sys.executable, "-m", "venv", "venv")
    python, cutwatch = tmp_path / "venv/bin/python", tmp_path / "venv/bin/cutwatch"
    run(python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt", wheel)
    assert "No module named 'torch'" in run(python, "-c", "import torch", check=False).stderr

    lines = run(cutwatch, "demo", "--seconds", "5", "--json").stdout.splitlines()
    statuses = [json.loads(line)["status"] for line in lines]
    assert len(statuses) == 4 * 46 and {"STATUS_OK", "STATUS_ALARM"} <= set(statuses)

    run(cutwatch, "simulate", "turning", "--out", "data", "--passes", "1")
    (bundle,) = tmp_path.glob("venv/lib/*/site-packages/cutwatch/demo/bundles/wear")
    assert "green" in run(cutwatch, "predict", bundle, "data").stdout
    run(cutwatch, "evaluate", bundle, "data")
    assert "Confusion matrix" in (tmp_path / "report.html").read_text(encoding="utf-8")
    refusal = run(cutwatch, "train", "anomaly", "data", "--out", "bundle", check=False).stderr
    assert "`train` extra" in refusal
