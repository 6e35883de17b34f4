"""Profiles that follow from bundles alone, so that nobody has to write them."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from cutwatch.runtime.bundles import Bundle, Manifest
from cutwatch.runtime.loaded import load_profile, trained_channels
from cutwatch.runtime.profile import BundlePaths, Profile, Signals

NAME = "trained"


def least_profile(bundles: Sequence[Bundle[Manifest]]) -> Profile:
    """Just the channels that the models and the segmentation read."""
    simulated = any(bundle.manifest.signals.simulated for bundle in bundles)
    folders = BundlePaths(**{bundle.manifest.kind: bundle.path.resolve() for bundle in bundles})
    return load_profile(NAME, Profile(simulated=simulated, bundles=folders), bundles).settings


def full_profile(bundles: Sequence[Bundle[Manifest]]) -> Profile:
    """Every channel of the training data, so that each is watched for faults."""
    channels = list(trained_channels(bundles).values())
    return least_profile(bundles).model_copy(update={"channels": channels})


def profile_content(profile: Signals) -> dict[str, object]:
    """Without the defaults, but always with the rule's name."""
    content = profile.model_dump(mode="json", exclude_defaults=True)
    rule = profile.segmentation.model_dump(mode="json", exclude_none=True)
    return content | {"segmentation": rule}


def as_yaml(content: object) -> str:
    return yaml.safe_dump(
        content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )


def config_text(profile: Profile) -> str:
    """A configuration in which a machine of any name has this profile."""
    return as_yaml({"profiles": {NAME: profile_content(profile)}, "machines": {"*": NAME}})


@contextmanager
def temporary_config(profile: Profile) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cutwatch.yaml")).write_text(config_text(profile), encoding="utf-8")
        yield path
