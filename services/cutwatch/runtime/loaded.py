"""A profile with its bundles, checked against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cutwatch.common.settings import ConfigError
from cutwatch.runtime import limits
from cutwatch.runtime.bundles import (
    AnomalyManifest,
    Bundle,
    Head,
    Manifest,
    NetworkManifest,
    QualityManifest,
    WearManifest,
    version_of,
)
from cutwatch.runtime.layout import Layout, same_rate
from cutwatch.runtime.profile import Channel, Profile, rule_channel


@dataclass(frozen=True, eq=False)
class LoadedProfile:
    name: str
    settings: Profile
    layout: Layout
    quality: Bundle[QualityManifest] | None
    anomaly: Bundle[AnomalyManifest] | None
    wear: Bundle[WearManifest] | None
    shadows: dict[str, Bundle[Any]] = field(default_factory=dict)
    """By kind."""

    @property
    def bundles(self) -> dict[str, Bundle[Any]]:
        return {b.manifest.kind: b for b in (self.quality, self.anomaly, self.wear) if b}

    @cached_property
    def signals_key(self) -> str:
        return version_of(self.settings.signals().model_dump_json())

    @cached_property
    def version(self) -> str:
        versions = [bundle.version for bundle in (*self.bundles.values(), *self.shadows.values())]
        return version_of(" ".join([self.name, self.settings.model_dump_json(), *versions]))

    def takes_chunks_of(self, other: LoadedProfile) -> bool:
        """Whether a client would send the same to both."""
        ours, theirs = ([(c.name, c.rate_hz) for c in p.settings.channels] for p in (self, other))
        return ours == theirs and self.layout.hop_ms == other.layout.hop_ms


def load_profile(name: str, settings: Profile, bundles: Sequence[Bundle[Any]]) -> LoadedProfile:
    settings = _completed(name, settings, bundles)
    if not settings.channels:
        raise ConfigError(f"Profile {name} needs channels, or a bundle to take them from.")
    needed = rule_channel(settings.segmentation)
    if needed and not settings.channel(needed):
        raise ConfigError(f"Profile {name} segments by {needed}, which is not among its channels.")
    layout = Layout(settings.channels, settings.hop_ms)
    if layout.hop_bytes > limits.MAX_HOP_BYTES:
        raise ConfigError(f"Profile {name} has over {limits.MAX_HOP_BYTES} bytes in a hop.")
    for bundle in bundles:
        check_fit(bundle, name, settings)
    kinds = {bundle.manifest.kind: bundle for bundle in bundles}
    if len(kinds) < len(bundles):
        raise ConfigError("Give at most one bundle of each kind: quality, anomaly and wear.")
    quality, anomaly, wear = (kinds.get(kind) for kind in ("quality", "anomaly", "wear"))
    check_accept(name, settings, quality.manifest.heads if quality else [])
    return LoadedProfile(name, settings, layout, quality, anomaly, wear)


def _completed(name: str, settings: Profile, bundles: Sequence[Bundle[Manifest]]) -> Profile:
    """Fill in from the bundles whatever the profile leaves out."""
    trained = [bundle.manifest.signals for bundle in bundles]
    update: dict[str, Any] = {}
    for key in ("hop_ms", "segmentation", "block_s"):
        # A bundle trained on a default, such as "always cutting", yields to one that knows better.
        default = Profile.model_fields[key].default
        values = [value for signals in trained if (value := getattr(signals, key)) != default]
        if values and key not in settings.model_fields_set:
            if any(value != values[0] for value in values):
                raise ConfigError(f"The bundles of {name} differ in {key}; set it in a profile.")
            update[key] = values[0]
    learned = trained_channels(bundles)
    read = {channel.casefold() for bundle in bundles for channel in bundle.manifest.inputs}
    read.add((rule_channel(update.get("segmentation", settings.segmentation)) or "").casefold())
    update["channels"] = [
        _with_learned(channel, learned.get(channel.name.casefold()))
        for channel in settings.channels
    ] or [channel for key, channel in learned.items() if key in read]
    return settings.model_copy(update=update)


def trained_channels(bundles: Sequence[Bundle[Manifest]]) -> dict[str, Channel]:
    """Every channel of the bundles' training data, by its name in lower case."""
    channels: dict[str, Channel] = {}
    for bundle in bundles:
        for channel in bundle.manifest.signals.channels:
            channels.setdefault(channel.name.casefold(), channel)
    return channels


def _with_learned(channel: Channel, learned: Channel | None) -> Channel:
    if learned is None:
        return channel
    unset = {"kind", "noise_floor", "range"} - channel.model_fields_set
    return channel.model_copy(update={key: getattr(learned, key) for key in unset})


def check_fit(bundle: Bundle[Manifest], name: str, settings: Profile) -> None:
    if misfit := _misfit(bundle.manifest, settings):
        raise ConfigError(f"Bundle {bundle.path} does not fit profile {name}: {misfit}.")


def _misfit(manifest: Manifest, settings: Profile) -> str | None:
    if manifest.signals.simulated and not settings.simulated:
        return "it was trained on simulated data, and the profile is for real machines"
    for name in manifest.inputs:
        wanted, found = manifest.signals.channel(name), settings.channel(name)
        if wanted is None or found is None:
            return f"it needs a channel named {name}"
        if not same_rate(wanted.rate_hz, found.rate_hz):
            return f"it needs {name} at {wanted.rate_hz:g} Hz, not {found.rate_hz:g} Hz"
        if wanted.unit and found.unit and wanted.unit != found.unit:
            return f"it needs {name} in {wanted.unit}, not {found.unit}"
        longest = limits.MAX_WINDOW_S * found.rate_hz
        if isinstance(manifest, NetworkManifest) and manifest.window + manifest.step > longest:
            return f"its window is longer than {limits.MAX_WINDOW_S} s"
    return None


def check_accept(name: str, settings: Profile, quality_heads: Sequence[Head]) -> None:
    heads = {head.name: head.classes for head in quality_heads}
    places = {f"limits.{n}.accept": own.accept for n, own in enumerate(settings.limits)}
    for place, accept in ({"accept": settings.accept} | places).items():
        for head, accepted in accept.items() if isinstance(accept, dict) else ():
            where = f"Profile {name}: {place}.{head}"
            if head not in heads:
                raise ConfigError(f"{where}: no quality bundle has that head.")
            if not set(accepted) <= set(heads[head]):
                raise ConfigError(f"{where}: choose among {', '.join(heads[head][:-1])}.")
