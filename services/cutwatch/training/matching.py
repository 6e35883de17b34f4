"""Matches a recording's channels to those of a profile, or of bundles."""

from collections.abc import Sequence

from cutwatch.recordings.recording import Recording
from cutwatch.runtime.bundles import Bundle, Manifest
from cutwatch.runtime.profile import AlwaysRule, Channel, FlagRule, Profile
from cutwatch.runtime.trained import full_profile, least_profile


def fitted(recording: Recording, channels: Sequence[Channel]) -> Recording:
    """Just these channels, or an error that says why the recording does not have them."""
    recording = recording.named_as([channel.name for channel in channels])
    for channel in channels:
        if (channel.gain, channel.offset) == (1, 0):  # else the file has the raw unit
            recording.check_unit(channel.name, channel.unit)
    return recording.fitted(channels)


def matched(bundles: Sequence[Bundle[Manifest]], recording: Recording) -> tuple[Profile, Recording]:
    """A profile with the channels that the models need, and the other trained ones that it has."""
    least, full = least_profile(bundles), full_profile(bundles)
    for profile in (full, least):
        recording = recording.named_as([channel.name for channel in profile.channels])
    channels = [
        channel
        for channel in full.channels
        if least.channel(channel.name)
        or ((signal := recording.signal(channel.name)) and signal.has_rate(channel.rate_hz))
    ]
    # A recording holds no cutting flag, so it is one cut.
    rule = AlwaysRule() if isinstance(full.segmentation, FlagRule) else full.segmentation
    profile = full.model_copy(update={"channels": channels, "segmentation": rule})
    return profile, fitted(recording, channels)
