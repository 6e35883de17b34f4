"""The wear paper's largest cut, and the memory that processes take."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from cutwatch.feature_extraction.features import NAMES
from cutwatch.runtime.bundles import WearManifest, Weights, write_bundle
from cutwatch.runtime.trained import config_text, full_profile
from cutwatch.training.wear import svm
from tests.support.processes import CUTWATCH, Up, environment
from tests.support.recordings import write_mixed

CUT_S = 5.6
RATES = {
    "acoustic_emission": 5_000_000,
    **{f"sensor_{n}": 200_000 for n in range(4)},
    **{f"drive_{n}": 50_000 for n in range(6)},
}
MEASURING = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measured(*arguments):
    """A command's lines of output, and the peak bytes of its largest process."""
    command = [sys.executable, "-c", MEASURING, *CUTWATCH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert done.returncode == 0, done.stderr
    *lines, kilobytes = done.stdout.splitlines()
    return lines, 1024 * int(kilobytes)


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def replay_full_size_cut(folder):
    """With an SVM of no merit that reads all 308 features. Gives the decisions and the peaks."""
    rng = np.random.default_rng(0)
    channels = {n: rng.standard_normal(round(CUT_S * r), np.float32) for n, r in RATES.items()}
    write_mixed(folder / "cut.h5", RATES, channels)
    manifest = WearManifest(
        signals={"channels": [{"name": name, "rate_hz": rate} for name, rate in RATES.items()]},
        inputs=list(RATES),
        features=[list(NAMES)] * len(RATES),
        min_cut_s=1,
        evaluation={"split": "none"},
    )
    model = svm.fit(rng.normal(size=(30, 308)), rng.uniform(0, 0.4, 30), svm.by_regression, 1, 0.01)
    bundle = write_bundle(folder / "bundle", manifest, Weights(model.to_bytes()))
    (folder / "cutwatch.yaml").write_text(config_text(full_profile([bundle])))
    with Up(folder / "log", folder / "cutwatch.yaml") as up:
        lines, client = measured("replay", folder / "cut.h5", "--gateway", up.gateway, "--json")
        services = [name for name in up.addresses if name not in ("metrics", "page")]
        return lines, {"replay": client} | {name: peak_bytes(up.service(name)) for name in services}
