"""From a fitted model to a bundle."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutwatch.runtime.bundles import Bundle, Evaluation, Manifest, Weights, write_bundle
from cutwatch.runtime.profile import BundlePaths, Profile
from cutwatch.runtime.trained import config_text
from cutwatch.training import history
from cutwatch.training.tallies import scores_of

CONFIG = "cutwatch.yaml"
UNSCORED = Evaluation(split="")


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    weights: Weights
    profile: Profile
    history: history.History
    split: str
    held_out: list[str]


def write_trained(path: Path, trained: Trained) -> Bundle[Any]:
    scores = scores_of(trained.history.tallies)
    evaluation = Evaluation(split=trained.split, scores=scores, held_out=trained.held_out)
    manifest = trained.manifest.model_copy(update={"evaluation": evaluation})
    update: dict[str, object] = {"bundles": BundlePaths(**{manifest.kind: Path()})}
    update |= {} if manifest.kind == "quality" else {"accept": {}}
    texts = {
        history.FILE: trained.history.model_dump_json() + "\n",
        CONFIG: config_text(trained.profile.model_copy(update=update)),
    }
    return write_bundle(path, manifest, trained.weights, texts)


@contextmanager
def on_trial(manifest: Manifest, weights: Weights) -> Iterator[Bundle[Any]]:
    """A model as it will be served, before its bundle has its scores."""
    with tempfile.TemporaryDirectory() as folder:
        yield write_bundle(Path(folder), manifest, weights)
