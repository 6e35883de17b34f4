import os
from pathlib import Path

import argon2
import pytest
import yaml
from hypothesis import settings

from cutwatch.client import Client
from cutwatch.demo import CONFIG
from cutwatch.runtime.bundles import read_bundle
from tests.support.processes import Up
from tests.support.webhook import Webhook

pytest.register_assert_rewrite("tests.support.signals")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

BUNDLES = {kind: str(CONFIG.parent / "bundles" / kind) for kind in ("quality", "anomaly", "wear")}
USERS = {"viewer": "hall screen", "operator": "<b>Früh:schicht</b>", "engineer": "process"}
PASSWORD = "a test's own"


@pytest.fixture(scope="session")
def demo_bundles():
    return {kind: read_bundle(Path(path)) for kind, path in BUNDLES.items()}


@pytest.fixture(scope="session")
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture(scope="session")
def config(tmp_path_factory, webhook):
    """Deadlines are long, so that a busy test machine makes no window late by accident."""
    lathe = {
        "simulated": True,
        "bundles": BUNDLES,
        "deadline_ms": 60_000,
        "accept": {"rz_um": ["0..10", "10..16", "16..20", "out_of_range"]},
    }
    profiles = {
        "sim-lathe": lathe,
        "hasty": lathe | {"deadline_ms": 1500},
        "reference": lathe | {"segmentation": {"rule": "always", "cut_s": 5}},
        "blocks": lathe | {"block_s": 3},
        "flag": lathe | {"segmentation": {"rule": "flag"}},
        "finishing": lathe | {"accept": {"ra_um": ["0..2.5"], **lathe["accept"]}},
        "plant": lathe
        | {
            "cannot_judge_after_s": 2,
            "limits": [
                {"tool": "fine", "wear_limit_mm": 0.15},
                {"tool": "tough", "wear_limit_mm": 0.8},
                {"operation": "rough cast", "wear_limit_mm": 0.8},
                {"operation": "rough*", "accept": "any"},
                {"accept": {"ra_um": ["0..2.5"]}},
            ],
        },
        "mixed": {
            "simulated": True,
            "bundles": {"anomaly": BUNDLES["anomaly"]},
            "channels": [
                {"name": "Vibration_Z", "rate_hz": 1000, "gain": 0.001},
                {"name": "load", "rate_hz": 2, "kind": "held"},
                {"name": "vibration_x", "rate_hz": 1000, "gain": 0.001},
            ],
            "segmentation": {
                "rule": "energy",
                "channel": "load",
                "measure": "mean",
                "start_above": 20,
                "stop_below": 10,
            },
        },
        "control": {
            "channels": [{"name": n, "rate_hz": 10, "kind": "held"} for n in ("speed", "load")]
        },
        "bare": {"channels": [{"name": "x", "rate_hz": 1024}]},
    }
    path = tmp_path_factory.mktemp("config") / "cutwatch.yaml"
    machines = {f"{name}-*": name for name in profiles}
    quick = argon2.PasswordHasher(time_cost=1, memory_cost=64).hash(PASSWORD)
    users = {name: {"role": role, "password_hash": quick} for role, name in USERS.items()}
    content = {"profiles": profiles, "machines": machines, "users": users}
    path.write_text(yaml.safe_dump(content | {"webhook": {"url": webhook.url, "after_s": 2}}))
    return path


@pytest.fixture(scope="session")
def up(config):
    with Up(
        config.with_name("up.log"), config, {"CUTWATCH_WEBHOOK_TOKEN": "hook-token"}
    ) as running:
        yield running


@pytest.fixture
def client(up):
    with Client(up.gateway) as connected:
        yield connected


@pytest.fixture(scope="session")
def real_data():
    if "CUTWATCH_DATA" not in os.environ:
        pytest.skip("set CUTWATCH_DATA to a folder with the bosch and nuaa data sets")
    return Path(os.environ["CUTWATCH_DATA"])
