"""Signals of any size, as the few numbers that a screen can show."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cutwatch.client.floor import columns_by_name, signals_of
from cutwatch.client.packing import Samples
from cutwatch.v1.floor_pb2 import Recording
from cutwatch.v1.gateway_pb2 import HopSamples

POINTS_PER_RECORDING, POINTS_PER_HOP = 900, 5
MAX_CHANNELS_SHOWN = 16


def envelope(samples: Samples, points: int) -> dict[str, list[float | None]]:
    """The lowest and highest of each stretch, so that no spike is lost. A gap stays a gap."""
    starts = np.linspace(0, len(samples), min(points, len(samples)), endpoint=False).astype(int)
    low, high = (extreme.reduceat(samples, starts) for extreme in (np.minimum, np.maximum))
    return {"low": _plain(low.tolist()), "high": _plain(high.tolist())}


def _plain(values: Iterable[float]) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values]


def _envelopes(signals: dict[str, Samples], points: int) -> list[dict[str, Any]]:
    shown = list(signals.items())[:MAX_CHANNELS_SHOWN]
    return [{"name": name, **envelope(samples, points)} for name, samples in shown]


def of_hop(signals_json: str, hop: HopSamples) -> dict[str, Any]:
    signals = columns_by_name(signals_json, hop.blocks)
    return {"hop": hop.hop, "channels": _envelopes(signals, POINTS_PER_HOP)}


def of_recording(recording: Recording) -> dict[str, Any]:
    signals, channels = signals_of(recording), json.loads(recording.signals_json)["channels"]
    fastest = max(channels, key=lambda channel: channel["rate_hz"])
    return {
        "seconds": len(signals[fastest["name"]]) / fastest["rate_hz"],
        "eventS": recording.event_s,
        "epsilon": recording.epsilon,
        "partial": recording.partial,
        "scores": _plain(recording.scores),
        "units": {channel["name"]: channel.get("unit", "") for channel in channels},
        "channels": _envelopes(signals, POINTS_PER_RECORDING),
    }
