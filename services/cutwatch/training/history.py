"""What a bundle keeps about its training, for `evaluate`. Serving reads none of it."""

import json
from typing import Any

from cutwatch.common.settings import ConfigError, Settings, validated
from cutwatch.runtime.bundles import Bundle
from cutwatch.training.tallies import Tally

FILE = "training.json"


class Curve(Settings):
    title: str
    x_label: str
    y_label: str
    x: list[float]
    lines: dict[str, list[float]]


class History(Settings):
    seen: list[str]
    """The fingerprints of the recordings that shaped the weights or the thresholds."""
    tallies: list[Tally]
    """On what was kept out."""
    curves: list[Curve] = []
    candidates: list[Tally] = []
    """The models that the bundle's was picked from."""
    notes: list[str] = []


def read_history(bundle: Bundle[Any]) -> History:
    path = bundle.path / FILE
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path} is missing or damaged; copy the bundle again.") from error
    return validated(History, content, path)
