"""A trained model in a folder: `manifest.json` and its weights."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import safetensors.numpy
from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from cutwatch.client.packing import Samples
from cutwatch.common.settings import ConfigError, Settings, validated
from cutwatch.runtime.profile import Signals
from cutwatch.runtime.windows import Windowing

FORMAT_VERSION = 1
FEATURE_VERSION = 1
MANIFEST = "manifest.json"
TENSORS = "model.safetensors"
BUNDLE_FILES = (MANIFEST, "model.onnx", TENSORS)
OUT_OF_RANGE = "out_of_range"
NOT_CUTTING = "not_cutting"
REJECTED = (OUT_OF_RANGE, "bad")  # quality classes that a profile must accept by name

WearModelName = Literal["svm", "bagged", "boosted", "lstm"]


class Evaluation(Settings):
    split: str
    """In words: what was kept out of training."""
    scores: dict[str, JsonValue] = {}
    held_out: list[str] = []
    """The recordings that the weights and thresholds never saw."""


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    kind: str
    signals: Signals
    """The training data's channels and segmentation, and whether it was simulated."""
    inputs: list[str] = Field(min_length=1)
    """The channels that the model reads."""
    weights: Literal["model.onnx", "model.safetensors"]
    weights_sha256: str = ""
    tensors_sha256: str = ""
    """Set where the graph's weights also lie in a file of tensors, for the compiled runtime."""
    evaluation: Evaluation

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if not all(self.signals.channel(name) for name in self.inputs):
            raise ValueError("every input must be one of the channels")
        return self


class NetworkManifest(Manifest):
    """The graph takes calibrated windows of shape (batch, inputs, window), and scales them."""

    weights: Literal["model.onnx"] = "model.onnx"
    window: PositiveInt
    step: PositiveInt
    preprocessing: str
    """In words: what the graph does before its first layer."""

    @cached_property
    def windowing(self) -> Windowing:
        return Windowing(self.window, self.step)


class Head(Settings):
    name: str
    limits: list[float] = Field(min_length=2)
    """Class i runs from limits[i] up to limits[i + 1]. The last class includes its upper limit."""
    labels: list[str] = []
    """Names for the classes, in place of their ranges."""

    @cached_property
    def classes(self) -> list[str]:
        ranges = [f"{low:g}..{high:g}" for low, high in pairwise(self.limits)]
        return [*(self.labels or ranges), OUT_OF_RANGE, NOT_CUTTING]


class QualityManifest(NetworkManifest):
    kind: Literal["quality"] = "quality"
    heads: list[Head] = Field(min_length=1)


class AnomalyManifest(NetworkManifest):
    kind: Literal["anomaly"] = "anomaly"
    model: str = "roughlstm"
    epsilon: float = Field(default=0.1, gt=0, lt=0.5)
    good_drift: float = Field(default=1, gt=0, le=1)
    """How fast the evidence for an alarm falls on good recordings, in seconds a second."""
    good_variance: NonNegativeFloat = 0
    """How widely it wanders meanwhile, in square seconds a second."""
    recording_score: float = Field(default=0.5, gt=0, lt=1)
    """A recording whose mean score is above this is bad."""


class WearManifest(Manifest):
    kind: Literal["wear"] = "wear"
    weights: Literal["model.onnx", "model.safetensors"] = "model.safetensors"
    model: WearModelName = "svm"
    frames: PositiveInt = 1
    """The cut is split into this many equal parts, each with features of its own."""
    feature_version: int = FEATURE_VERSION
    features: list[list[str]]
    """For each input, its features. The model takes them in this order."""
    min_cut_s: PositiveFloat
    """A cut much shorter than any in training is not judged."""
    classes: tuple[Literal["green"], Literal["yellow"], Literal["red"]] = ("green", "yellow", "red")


KINDS: dict[str, type[Manifest]] = {
    "quality": QualityManifest,
    "anomaly": AnomalyManifest,
    "wear": WearManifest,
}


@dataclass(frozen=True)
class Bundle[ManifestT: Manifest]:
    path: Path
    manifest: ManifestT
    version: str
    """A hash of the manifest, which holds the hash of the weights."""

    files: Mapping[str, bytes] = field(repr=False)
    """The manifest and the weights. They are kept, since the folder may be overwritten."""

    def read_weights(self) -> bytes:
        return self.files[self.manifest.weights]

    def read_tensors(self) -> dict[str, Samples]:
        return safetensors.numpy.load(self.files[TENSORS])

    def check_fit(self, tensors_fit: bool) -> None:
        """Compiled code checks no bounds, so an edited manifest must not reach it."""
        if not tensors_fit:
            raise ConfigError(f"The weights of {self.path} do not fit its manifest; copy it again.")


def read_bundle(path: Path) -> Bundle[Any]:
    def read(name: str) -> bytes:
        try:
            return (path / name).read_bytes()
        except OSError as error:
            raise ConfigError(f"{path} is not a bundle: {name}: {error.strerror}.") from error

    return parse_bundle(path, read)


def parse_bundle(path: Path, read: Callable[[str], bytes]) -> Bundle[Any]:
    files = {MANIFEST: read(MANIFEST)}
    try:
        content = json.loads(files[MANIFEST])
        version, model = content["format_version"], KINDS.get(content["kind"])
    except (ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"{path / MANIFEST} is damaged; copy the bundle again.") from error
    features = content.get("feature_version", FEATURE_VERSION)
    if version != FORMAT_VERSION or features != FEATURE_VERSION or model is None:
        raise ConfigError(f"{path} was written by a newer Cutwatch; upgrade to read it.")
    manifest = validated(model, content, path / MANIFEST)
    checksums = {TENSORS: manifest.tensors_sha256} if manifest.tensors_sha256 else {}
    for name, sha256 in (checksums | {manifest.weights: manifest.weights_sha256}).items():
        files[name] = read(name)
        if hashlib.sha256(files[name]).hexdigest() != sha256:
            raise ConfigError(f"{path / name} does not match its checksum; copy the bundle again.")
    return Bundle(path, manifest, version_of(json.dumps(content, sort_keys=True)), files)


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def check_free(path: Path) -> None:
    """Output never replaces what is there."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ConfigError(f"{path} already exists and is not empty; choose another or remove it.")


def check_new(file: Path) -> None:
    if file.exists():
        raise ConfigError(f"{file} already exists; choose another name or remove it.")
    file.parent.mkdir(parents=True, exist_ok=True)


class Weights(NamedTuple):
    model: bytes
    tensors: bytes = b""


def write_bundle(
    path: Path, manifest: Manifest, weights: Weights, texts: Mapping[str, str] | None = None
) -> Bundle[Any]:
    """`texts` are further files by name, which serving does not read."""
    check_free(path)
    path.mkdir(parents=True, exist_ok=True)
    checksums = {"weights_sha256": hashlib.sha256(weights.model).hexdigest(), "tensors_sha256": ""}
    # The manifest comes last, so a folder left by an interruption is not a bundle.
    (path / manifest.weights).write_bytes(weights.model)
    if weights.tensors:
        checksums["tensors_sha256"] = hashlib.sha256(weights.tensors).hexdigest()
        (path / TENSORS).write_bytes(weights.tensors)
    signed = manifest.model_copy(update=checksums)
    for name, text in (texts or {}).items():
        (path / name).write_text(text, encoding="utf-8")
    (path / MANIFEST).write_text(signed.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return read_bundle(path)
