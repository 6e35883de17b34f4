"""The six services behind the gateway."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from cutwatch.runtime.engines import Runtime
from cutwatch.runtime.plant import Plant
from cutwatch.v1 import (
    cnn_quality_pb2,
    feature_extraction_pb2,
    roughlstm_anomaly_pb2,
    segmentation_pb2,
    signal_ingest_pb2,
    tool_wear_classifier_pb2,
)

Handler = Callable[[Sequence[Any]], Sequence[Any]]
"""A service: from a batch of jobs to one result for each."""


@dataclass(frozen=True, eq=False)
class Service:
    name: str
    proto: FileDescriptor
    slow: bool = False
    """Its jobs may take seconds."""

    @cached_property
    def _method(self) -> Any:
        (service,) = self.proto.services_by_name.values()
        return service.methods[0]

    @property
    def full_name(self) -> str:
        return str(self._method.containing_service.full_name)

    @property
    def method_name(self) -> str:
        return str(self._method.name)

    @cached_property
    def request_type(self) -> Any:
        return GetMessageClass(self._method.input_type)

    @cached_property
    def response_type(self) -> Any:
        return GetMessageClass(self._method.output_type)

    def load_handler(self, plant: Plant, runtime: Runtime) -> Handler:
        """Imports the service only now, so that a process needs no other's libraries."""
        servicer = import_module(f"cutwatch.{self.name.replace('-', '_')}.servicer")
        handler: Handler = servicer.make_handler(plant, runtime)
        return handler


INGEST = Service("signal-ingest", signal_ingest_pb2.DESCRIPTOR)
SEGMENTATION = Service("segmentation", segmentation_pb2.DESCRIPTOR)
QUALITY = Service("cnn-quality", cnn_quality_pb2.DESCRIPTOR)
ANOMALY = Service("roughlstm-anomaly", roughlstm_anomaly_pb2.DESCRIPTOR)
FEATURES = Service("feature-extraction", feature_extraction_pb2.DESCRIPTOR, slow=True)
WEAR = Service("tool-wear-classifier", tool_wear_classifier_pb2.DESCRIPTOR)

GATEWAY = "gateway"
SERVICES = {s.name: s for s in (INGEST, SEGMENTATION, QUALITY, ANOMALY, FEATURES, WEAR)}


def services_used_by(plant: Plant) -> list[Service]:
    profiles = plant.profiles.values()
    used = [INGEST, SEGMENTATION]
    used += [QUALITY] if any(profile.quality for profile in profiles) else []
    used += [ANOMALY] if any(profile.anomaly for profile in profiles) else []
    used += [FEATURES, WEAR] if any(profile.wear for profile in profiles) else []
    return used
