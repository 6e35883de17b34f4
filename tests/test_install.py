"""The package as users get it: in a new environment, outside the checkout, without torch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import environment

ROOT = Path(__file__).parent.parent


@pytest.mark.install
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_runs_the_demo(source, tmp_path):
    def run(*command, check=True):
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=environment()
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv")
    python, cutwatch = tmp_path / "venv/bin/python", tmp_path / "venv/bin/cutwatch"
    run(python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt", package)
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
