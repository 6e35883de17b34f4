"""OpenTelemetry's exporters, set up from the standard OTEL_* variables."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Any

from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
from opentelemetry.sdk.metrics.export import (
    ConsoleMetricExporter,
    MetricReader,
    PeriodicExportingMetricReader,
)
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio, Sampler
from prometheus_client import start_http_server

from cutwatch.common.addresses import joined
from cutwatch.common.settings import ConfigError
from cutwatch.runtime.catalog import GATEWAY

log = logging.getLogger(__name__)

DEFAULT_SAMPLED_SHARE = 0.01
# A window's trace has 13 spans, and a stall makes every window late at once.
DEFAULT_SPAN_QUEUE = 32_768
# A dead collector must not hold up a shutdown.
FLUSH_WAIT_S = 2
OTLP_PACKAGES = {"grpc": "grpc", "http/protobuf": "http"}


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _exporter_names(signal: str, known: Sequence[str], default: Sequence[str]) -> list[str]:
    """OTLP is on by default only when an endpoint is set, so that nothing is sent unasked."""
    if _setting("OTEL_SDK_DISABLED").lower() == "true":
        return []
    variable = f"OTEL_{signal}_EXPORTER"
    if names := _setting(variable).lower().replace(",", " ").split():
        if not set(names) <= {*known, "none"}:
            raise ConfigError(f"{variable} must be none, or some of {', '.join(known)}.")
        return [name for name in names if name != "none"]
    if _setting("OTEL_EXPORTER_OTLP_ENDPOINT") or _setting(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT"):
        return [*default, "otlp"]
    return list(default)


def _otlp_module(signal: str, module: str) -> Any:
    protocol = (
        _setting(f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL")
        or _setting("OTEL_EXPORTER_OTLP_PROTOCOL")
        or "grpc"
    )
    if protocol not in OTLP_PACKAGES:
        raise ConfigError(f"The OTLP protocol must be grpc or http/protobuf, not {protocol}.")
    return import_module(f"opentelemetry.exporter.otlp.proto.{OTLP_PACKAGES[protocol]}.{module}")


def gateway_resource() -> Resource:
    resource = Resource.create({"service.version": version("cutwatch")})
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        return resource.merge(Resource({"service.name": GATEWAY}))
    return resource


def sampler() -> Sampler:
    if _setting("OTEL_TRACES_SAMPLER"):
        return TracerProvider(shutdown_on_exit=False).sampler
    try:
        return ParentBasedTraceIdRatio(
            float(_setting("OTEL_TRACES_SAMPLER_ARG") or DEFAULT_SAMPLED_SHARE)
        )
    except ValueError as error:
        raise ConfigError("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1.") from error


def span_processors() -> list[SpanProcessor]:
    return [
        BatchSpanProcessor(
            _otlp_module("TRACES", "trace_exporter").OTLPSpanExporter()
            if name == "otlp"
            else ConsoleSpanExporter(),
            max_queue_size=None if _setting("OTEL_BSP_MAX_QUEUE_SIZE") else DEFAULT_SPAN_QUEUE,
        )
        for name in _exporter_names("TRACES", ["otlp", "console"], [])
    ]


def meter_provider(prometheus_host: str, prometheus_port: int) -> MeterProvider:
    readers: list[MetricReader] = []
    for name in _exporter_names("METRICS", ["otlp", "console", "prometheus"], ["prometheus"]):
        if name == "prometheus":
            _serve_prometheus(prometheus_host, prometheus_port)
            readers.append(PrometheusMetricReader(scope_info_enabled=False))
        else:
            exporter = (
                _otlp_module("METRICS", "metric_exporter").OTLPMetricExporter()
                if name == "otlp"
                else ConsoleMetricExporter()
            )
            readers.append(PeriodicExportingMetricReader(exporter))
    return MeterProvider(
        readers, gateway_resource(), AlwaysOffExemplarFilter(), shutdown_on_exit=False
    )


def _serve_prometheus(host: str, port: int) -> None:
    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        raise ConfigError(f"Port {port} is in use; choose another with --metrics-port.") from error
    log.info("Metrics are at http://%s/metrics", joined(host, server.server_port))


def flush(shutdowns: Sequence[Callable[[], object]]) -> None:
    threads = [threading.Thread(target=shutdown, daemon=True) for shutdown in shutdowns]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(FLUSH_WAIT_S / len(threads))
