"""Checks a stream's first message against the machine's profile."""

import time

import grpc
from google.protobuf.message import DecodeError

from cutwatch.gateway.cuts import unfinished_reports
from cutwatch.gateway.errors import StreamError, check_label, check_name
from cutwatch.runtime.layout import same_rate
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.v1 import gateway_pb2, signal_pb2
from cutwatch.v1.checkpoint_pb2 import Checkpoint

MAX_DURATION_S = 1e9


def check_opening(opening: gateway_pb2.Open) -> None:
    check_name("stream_id", opening.stream_id)
    if opening.mode not in (gateway_pb2.STREAM_MODE_LIVE, gateway_pb2.STREAM_MODE_REPLAY):
        raise StreamError("The stream's mode must be LIVE or REPLAY.")
    if not 0 <= opening.duration_s <= MAX_DURATION_S:
        raise StreamError(f"The stream's duration_s must be from 0 to {MAX_DURATION_S:g}.")


def profile_channels(profile: LoadedProfile) -> list[signal_pb2.Channel]:
    return [
        signal_pb2.Channel(name=channel.name, rate_hz=channel.rate_hz, unit=channel.unit)
        for channel in profile.settings.channels
    ]


def client_channels(opening: gateway_pb2.Open, profile: LoadedProfile) -> list[signal_pb2.Channel]:
    """The profile's channels, in the order of the client's columns."""
    known = {channel.name.casefold(): channel for channel in profile_channels(profile)}
    if not opening.channels:
        return list(known.values())
    names = ", ".join(channel.name for channel in known.values())
    ordered = []
    for declared in opening.channels:
        check_label("channel name", declared.name)
        check_label("unit", declared.unit)
        channel = known.pop(declared.name.casefold(), None)
        if channel is None:
            raise StreamError(
                f"Channel {declared.name} is unknown or repeated; {profile.name} has {names}."
            )
        if declared.rate_hz and not same_rate(declared.rate_hz, channel.rate_hz):
            raise StreamError(
                f"The rate of {channel.name} is {declared.rate_hz:g} Hz, "
                f"but the profile's is {channel.rate_hz:g} Hz."
            )
        if declared.unit and channel.unit and declared.unit != channel.unit:
            raise StreamError(f"{channel.name} must be in {channel.unit}, not {declared.unit}.")
        ordered.append(channel)
    if known:
        missing = ", ".join(channel.name for channel in known.values())
        raise StreamError(f"Profile {profile.name} also needs these channels: {missing}.")
    return ordered


def columns_of(channels: list[signal_pb2.Channel], profile: LoadedProfile) -> list[int]:
    """Rate by rate, where each of the profile's channels is in the client's blocks."""
    if channels == profile_channels(profile):
        return []
    columns = []
    for group in profile.layout.groups:
        sent = [channel.name for channel in channels if channel.rate_hz == group.rate_hz]
        columns += [sent.index(channel.name) for channel in group.channels]
    return columns


def starting_state(opening: gateway_pb2.Open, profile: LoadedProfile) -> Checkpoint:
    key = (opening.machine, opening.stream_id, profile.layout.hop_ms)
    if not opening.checkpoint:
        return Checkpoint(machine=key[0], stream_id=key[1], hop_ms=key[2], opened_ns=time.time_ns())
    try:
        state = Checkpoint.FromString(opening.checkpoint)
    except DecodeError as error:
        raise StreamError("The checkpoint is damaged; open a new stream.") from error
    is_foreign = any(report.machine != opening.machine for report in unfinished_reports(state))
    if is_foreign or (state.machine, state.stream_id, state.hop_ms) != key:
        raise StreamError(
            "The checkpoint is for another machine, stream or hop length; open a new stream.",
            grpc.StatusCode.FAILED_PRECONDITION,
        )
    return state
