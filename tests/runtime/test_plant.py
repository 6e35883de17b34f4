import json
import shutil

import pytest
import yaml

from cutwatch.common.settings import ConfigError
from cutwatch.demo import CONFIG
from cutwatch.runtime.bundles import read_bundle
from cutwatch.runtime.plant import read_plant

X, Z = ({"name": f"vibration_{axis}", "rate_hz": 1000} for axis in "xz")
MILL = {"simulated": True, "bundles": {"anomaly": "bundle"}}
ALWAYS = {"segmentation": {"rule": "always"}}


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(CONFIG.parent / "bundles" / "anomaly", tmp_path / "bundle")


def load(bundle, profile, machines=None):
    path = bundle.with_name("plant.yaml")
    content = {"profiles": {"mill": profile}, "machines": machines or {"mill-*": "mill"}}
    path.write_text(yaml.safe_dump(content))
    return read_plant(path)


def test_a_profile_takes_from_its_bundle_what_it_leaves_out(bundle):
    settings = load(bundle, MILL).profile_of("mill-7").settings
    assert [c.name for c in settings.channels] == ["spindle_speed", "vibration_x", "vibration_z"]
    channels = [X | {"noise_floor": 7}, Z]
    x, z = load(bundle, MILL | ALWAYS | {"channels": channels}).profiles["mill"].settings.channels
    assert x.noise_floor == 7 and z.noise_floor == settings.channels[2].noise_floor > 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"simulated": False}, "bundle does not fit profile mill: it was trained on simulated"),
        (ALWAYS | {"channels": [X]}, "needs a channel named vibration_z"),
        (ALWAYS | {"channels": [X, Z | {"rate_hz": 2000}]}, "vibration_z at 1000 Hz, not 2000"),
        (ALWAYS | {"channels": [X, Z | {"unit": "g"}]}, "vibration_z in V, not g"),
        ({"channels": [X, Z]}, "segments by spindle_speed"),
        ({"channels": [X, X]}, "vibration_x appears twice"),
        ({"bundles": {"wear": "bundle"}}, "judges anomaly"),
        ({"bundles": {"anomaly": "nowhere"}}, "nowhere is not a bundle"),
        ({"bundles": {}}, "needs channels"),
        ({"dedline_ms": 5}, "profiles.mill.dedline_ms"),
        ({"hop_ms": 0}, "profiles.mill.hop_ms"),
        ({"accept": {"ra_um": []}}, "accept.ra_um"),
    ],
)
def test_a_misfit_is_refused_by_name(bundle, change, words):
    with pytest.raises(ConfigError, match=words):
        load(bundle, MILL | change)


@pytest.mark.parametrize("order", [list, reversed])
def test_the_pattern_that_says_most_wins_in_any_order(tmp_path, order):
    names = ["*", "mill-*", "mill-b*", "mill-b1"]
    profiles = {name: {"channels": [X]} for name in names}
    content = {"profiles": profiles, "machines": {name: name for name in order(names)}}
    (tmp_path / "plant.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    plant = read_plant(tmp_path / "plant.yaml")
    assert [plant.profile_of(m).name for m in ("x", "mill-a", "mill-b2", "mill-b1")] == names


def test_a_machine_needs_a_profile_that_exists(bundle):
    with pytest.raises(ConfigError, match="no profile named lathe"):
        load(bundle, MILL, {"m1": "lathe"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("machines: {m1: a, m1: b}", "m1 appears twice"),
        ("a: [", "not valid YAML"),
        ("", "top level"),
    ],
)
def test_bad_yaml_is_refused(tmp_path, text, words):
    (tmp_path / "plant.yaml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        read_plant(tmp_path / "plant.yaml")


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors"])
def test_damaged_weights_are_refused(bundle, name):
    weights = bundle / name
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(ConfigError, match="checksum"):
        read_bundle(bundle)


def test_the_version_follows_the_content_and_a_newer_format_is_refused(bundle):
    def rewritten(**change):
        manifest = bundle / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
        return read_bundle(bundle).version

    assert read_bundle(bundle).version == rewritten() != rewritten(epsilon=0.2)
    with pytest.raises(ConfigError, match="newer Cutwatch"):
        rewritten(format_version=2)


def test_the_demo_serves_the_reference_workload():
    profile = read_plant(CONFIG).profile_of("reference-1")
    cnn, lstm, svm = (
        bundle.manifest for bundle in (profile.quality, profile.anomaly, profile.wear)
    )
    assert (cnn.window, len(cnn.inputs), lstm.window, lstm.step, len(lstm.inputs)) == (
        500,
        8,
        50,
        25,
        2,
    )
    assert (sum(map(len, svm.features)), len(svm.inputs)) == (10, 4)
    assert sum(any("envelope" in name for name in names) for names in svm.features) == 1
