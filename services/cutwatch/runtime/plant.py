"""The configuration file: machines, their profiles, and the clients that may use them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from cutwatch.common.settings import ConfigError, Settings, parse_yaml, read_file
from cutwatch.demo import CONFIG as DEMO_CONFIG
from cutwatch.runtime.bundles import (
    Bundle,
    read_bundle,
)
from cutwatch.runtime.keeping import Keeping, Webhook
from cutwatch.runtime.loaded import LoadedProfile, check_fit, load_profile
from cutwatch.runtime.profile import BundlePaths, Label, Profile
from cutwatch.runtime.rights import ClientName, Rights, User

BundleReader = Callable[[Path], Bundle[Any]]


class PlantFile(Settings):
    profiles: dict[Label, Profile] = {}
    machines: dict[Label, Label] = {}
    """Each machine's profile. A name may hold `*`; the match that says most wins."""
    clients: dict[ClientName, Rights] = {}
    """Who may call the gateway from another host."""
    users: dict[Label, User] = {}
    """Who may sign in to the page."""
    history: Keeping = Keeping()
    webhook: Webhook = Webhook()
    demo: bool = False
    """Also serve the demo's simulated machines."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.machines or self.demo):
            raise ValueError("name at least one machine under `machines`")
        return self


@dataclass(frozen=True)
class Plant:
    profiles: dict[str, LoadedProfile]
    machines: dict[str, str]
    clients: dict[str, Rights]
    history: Keeping
    webhook: Webhook
    file_sha256: str

    def profile_of(self, machine: str) -> LoadedProfile | None:
        if machine in self.machines:
            return self.profiles[self.machines[machine]]
        # Not the first match, since Helm sorts the keys of a map.
        matches = [pattern for pattern in self.machines if fnmatchcase(machine, pattern)]
        best = max(
            matches, key=lambda pattern: (len(pattern.replace("*", "")), pattern), default=""
        )
        return self.profiles[self.machines[best]] if best else None


def read_plant(path: Path, read: BundleReader = read_bundle) -> Plant:
    text = read_file(path)
    file, read = parse_yaml(PlantFile, text, path), cache(read)
    profiles = {name: _read_profile(path, name, p, read) for name, p in file.profiles.items()}
    machines = dict(file.machines)
    if file.demo:
        simulated = read_plant(DEMO_CONFIG, read)
        if taken := profiles.keys() & simulated.profiles:
            raise ConfigError(f"{path}: the demo has a profile named {min(taken)}; rename yours.")
        profiles |= simulated.profiles
        machines = simulated.machines | machines
    for machine, profile in machines.items():
        if profile not in profiles:
            raise ConfigError(f"{path}: machines.{machine}: there is no profile named {profile}.")
    sha256 = hashlib.sha256(text).hexdigest()
    return Plant(profiles, machines, file.clients, file.history, file.webhook, sha256)


def _read_profile(path: Path, name: str, settings: Profile, read: BundleReader) -> LoadedProfile:
    def read_all(section: str, folders: BundlePaths) -> dict[str, Bundle[Any]]:
        bundles = {kind: read(path.parent / folder) for kind, folder in folders if folder}
        for kind, bundle in bundles.items():
            if (found := bundle.manifest.kind) != kind:
                raise ConfigError(f"{path}: {name}.{section}.{kind}: {bundle.path} judges {found}.")
        return bundles

    profile = load_profile(name, settings, list(read_all("bundles", settings.bundles).values()))
    shadows = read_all("shadow", settings.shadow)
    for kind, candidate in shadows.items():
        if kind not in profile.bundles:
            raise ConfigError(f"{path}: {name}.shadow.{kind} has no {kind} bundle to compare with.")
        check_fit(candidate, name, profile.settings)
    return replace(profile, shadows=shadows)
