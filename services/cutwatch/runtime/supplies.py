"""What a gateway sends a replica before its jobs, to and from protobuf."""

from pathlib import Path
from typing import Any

from cutwatch.runtime.bundles import Bundle, parse_bundle
from cutwatch.runtime.profile import Signals
from cutwatch.v1.replica_pb2 import BundleFiles, HoldRequest

Supply = Signals | Bundle[Any]


def to_request(key: str, supply: Supply) -> HoldRequest:
    if isinstance(supply, Signals):
        return HoldRequest(key=key, signals_json=supply.model_dump_json())
    return HoldRequest(key=key, bundle=BundleFiles(path=str(supply.path), files=supply.files))


def from_request(request: HoldRequest) -> Supply:
    if request.HasField("signals_json"):
        return Signals.model_validate_json(request.signals_json)
    return parse_bundle(Path(request.bundle.path), request.bundle.files.__getitem__)


def in_words(supply: Supply) -> str:
    return "a profile's channels" if isinstance(supply, Signals) else f"bundle {supply.path}"
