"""The six services behind the gateway."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.servicer import Servicer
from cutwatch.runtime.supplies import Supply
from cutwatch.v1 import (
    cnn_quality_pb2,
    feature_extraction_pb2,
    roughlstm_anomaly_pb2,
    segmentation_pb2,
    signal_ingest_pb2,
    tool_wear_classifier_pb2,
)


@dataclass(frozen=True, eq=False)
class Service:
    name: str
    proto: FileDescriptor
    kind: str = ""
    """Of the bundles that it works for. With none, it works for every profile."""
    slow: bool = False
    """Its jobs may take seconds."""

    @cached_property
    def method(self) -> Any:
        (service,) = self.proto.services_by_name.values()
        return service.methods[0]

    @property
    def full_name(self) -> str:
        return str(self.method.containing_service.full_name)

    @cached_property
    def request_type(self) -> Any:
        return GetMessageClass(self.method.input_type)

    @cached_property
    def response_type(self) -> Any:
        return GetMessageClass(self.method.output_type)

    def servicer(self, runtime: Runtime) -> Servicer[Any]:
        """Imports the service only now, so that a process needs no other's libraries."""
        module = import_module(f"cutwatch.{self.name.replace('-', '_')}.servicer")
        servicer: Servicer[Any] = module.SERVICER(runtime)
        return servicer

    def supplies(self, profiles: Iterable[LoadedProfile]) -> dict[str, Supply]:
        """What a replica must hold to work for these profiles, by key."""
        if not self.kind:
            return {profile.signals_key: profile.settings.signals() for profile in profiles}
        bundles = (of.get(self.kind) for p in profiles for of in (p.bundles, p.shadows))
        return {bundle.version: bundle for bundle in bundles if bundle}


INGEST = Service("signal-ingest", signal_ingest_pb2.DESCRIPTOR)
SEGMENTATION = Service("segmentation", segmentation_pb2.DESCRIPTOR)
QUALITY = Service("cnn-quality", cnn_quality_pb2.DESCRIPTOR, "quality")
ANOMALY = Service("roughlstm-anomaly", roughlstm_anomaly_pb2.DESCRIPTOR, "anomaly")
FEATURES = Service("feature-extraction", feature_extraction_pb2.DESCRIPTOR, "wear", slow=True)
WEAR = Service("tool-wear-classifier", tool_wear_classifier_pb2.DESCRIPTOR, "wear")

GATEWAY = "gateway"
SERVICES = {s.name: s for s in (INGEST, SEGMENTATION, QUALITY, ANOMALY, FEATURES, WEAR)}


def services_used_by(profiles: Iterable[LoadedProfile]) -> list[Service]:
    kinds = {"", *(kind for profile in profiles for kind in profile.bundles)}
    return [service for service in SERVICES.values() if service.kind in kinds]
