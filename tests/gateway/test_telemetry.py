import socket
import urllib.request

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cutwatch.client import Client, Status
from cutwatch.simulator.faults import Fault
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1 import gateway_pb2, gateway_pb2_grpc
from tests.support.collector import Collector
from tests.support.processes import Up, wait_for
from tests.support.signals import (
    decisions,
    lathe_signal,
    opening,
    raw_chunk,
    read_until,
    reports,
    stream_all,
)

SIGNAL = lathe_signal(4.5)
WINDOW_SERVICES = {"signal-ingest", "segmentation", "cnn-quality", "roughlstm-anomaly"}
TRACE_ID, SPAN_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture(scope="module")
def collector():
    with Collector() as running:
        yield running


@pytest.fixture(scope="module")
def up(config, collector, tmp_path_factory):
    """Samples nothing by itself, so that every trace here has a reason."""
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.grpc_endpoint,
        "OTEL_TRACES_SAMPLER": "parentbased_always_off",
        "OTEL_RESOURCE_ATTRIBUTES": "plant=north",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
        "OTEL_METRIC_EXPORT_INTERVAL": "500",
    }
    with Up(tmp_path_factory.mktemp("telemetry") / "up.log", config, env) as running:
        yield running


def assert_whole(spans, root_name, services):
    """A root from the gateway, a span from each service, and its queue and compute inside."""
    ((resource, root),) = [(r, span) for r, span in spans if span.name == root_name]
    stages = [(r, span) for r, span in spans if span.parent_span_id == root.span_id]
    assert sorted(r["service.name"] for r, _ in stages) == sorted(services)
    for _, stage in stages:
        queue, compute = (span for _, span in spans if span.parent_span_id == stage.span_id)
        assert (queue.name, compute.name) == ("queue", "compute")
        times = [root.start_time_unix_nano, stage.start_time_unix_nano]
        times += [queue.start_time_unix_nano, queue.end_time_unix_nano]
        times += [compute.start_time_unix_nano, compute.end_time_unix_nano]
        times += [stage.end_time_unix_nano, root.end_time_unix_nano]
        assert times == sorted(times) and compute.end_time_unix_nano > compute.start_time_unix_nano
    return resource, root


def test_a_clients_trace_is_continued_by_its_window_alone(client, collector):
    with client.stream("sim-lathe-traced") as stream:
        stream.send(SIGNAL[:1000])
        stream.send(SIGNAL[1000:1100], traceparent=f"00-{TRACE_ID}-{SPAN_ID}-01")
        stream.send(SIGNAL[1100:1200], traceparent="not a trace context")
        traced = {d.hop: d.message.trace_id for d in read_until(stream, 11) if d.message.trace_id}
    assert traced == {10: TRACE_ID}
    spans = wait_for(lambda: collector.trace(TRACE_ID))
    resource, root = assert_whole(spans, "window", WINDOW_SERVICES)
    assert root.parent_span_id.hex() == SPAN_ID and resource["service.name"] == "gateway"
    assert {r["plant"] for r, _ in spans} == {"north"}


def test_a_calls_trace_is_continued_by_its_first_window(up, collector):
    trace_id = "1" * 32
    with grpc.insecure_channel(up.gateway) as channel:
        responses = gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(
            iter([opening(), raw_chunk(SIGNAL[:700], 0)]),
            metadata=[("traceparent", f"00-{trace_id}-{SPAN_ID}-01")],
        )
        ids = [output.decision.trace_id for response in responses for output in response.outputs]
    assert ids == [trace_id, "", ""]
    assert_whole(wait_for(lambda: collector.trace(trace_id)), "window", WINDOW_SERVICES)


def test_every_alarm_window_is_traced_unsampled(client, collector):
    signal = lathe_signal(4.5, fault=Fault.CHATTER, fault_s=(2, 3.4))
    outputs = stream_all(client, "sim-lathe-alarmed", signal, 100, replay=False)
    for decision in decisions(outputs):
        assert bool(decision.message.trace_id) == (decision.status is Status.ALARM)
    last, (cut,) = decisions(outputs)[-1].message, reports(outputs)
    assert_whole(wait_for(lambda: collector.trace(last.trace_id)), "window", WINDOW_SERVICES)
    assert wait_for(lambda: collector.trace(cut.message.trace_id))


def test_a_sampled_cut_is_traced_through_both_wear_services(config, collector, tmp_path):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.grpc_endpoint,
        "OTEL_TRACES_SAMPLER": "always_on",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
    with Up(tmp_path / "up.log", config, env) as up, Client(up.gateway) as client:
        (cut,) = reports(stream_all(client, "sim-lathe-1", SIGNAL, 1000))
        spans = wait_for(lambda: collector.trace(cut.message.trace_id))
    assert_whole(spans, "cut", {"feature-extraction", "tool-wear-classifier"})


def test_a_late_window_is_traced_with_the_service_at_fault(up, client, collector):
    with client.stream("hasty-1") as stream, up.frozen("cnn-quality"):
        stream.send(SIGNAL[:500])
        trace_id = stream.receive().message.trace_id
    spans = wait_for(lambda: collector.trace(trace_id))
    failed = {span.name: span.status.message for _, span in spans if span.status.code}
    assert failed == {"cnn-quality": "cnn-quality missed the deadline"}


def test_a_stale_window_skips_inference_and_is_traced(up, collector):
    live = opening("hasty-stale", mode=gateway_pb2.STREAM_MODE_LIVE)
    requests = [
        live,
        raw_chunk(SIGNAL[:500], 0, waited_us=30_000_000),
        raw_chunk(SIGNAL[500:600], 500),
    ]
    with grpc.insecure_channel(up.gateway) as channel:
        responses = gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(iter(requests))
        stale, fresh = (output.decision for response in responses for output in response.outputs)
    assert [reason.code for reason in stale.reasons] == [pb.REASON_CODE_LATE]
    assert "cnn-quality" not in [stage.service for stage in stale.stages]
    assert wait_for(lambda: collector.trace(stale.trace_id))
    assert fresh.HasField("anomaly")


def counts(up):
    with urllib.request.urlopen(up.addresses["metrics"]) as page:
        families = text_string_to_metric_families(page.read().decode())
    totals = {}
    for sample in (sample for family in families for sample in family.samples):
        if sample.name.endswith("_count") and sample.labels.get("mode") == "replay":
            key = sample.name, sample.labels.get("service")
            totals[key] = totals.get(key, 0) + sample.value
    return totals


def test_every_window_has_its_stage_times_and_is_counted(up, client, collector):
    before = counts(up)
    outputs = decisions(stream_all(client, "sim-lathe-1", SIGNAL))
    for message in (decision.message for decision in outputs):
        assert {stage.service for stage in message.stages} == WINDOW_SERVICES
        for s in message.stages:
            assert 0 < s.start_us + s.queue_us + s.transit_us + s.compute_us <= message.total_us
    added = {key: value - before.get(key, 0) for key, value in counts(up).items()}
    assert added["cutwatch_window_duration_seconds_count", None] == len(outputs)
    assert added["cutwatch_cut_duration_seconds_count", None] == 1
    for service in WINDOW_SERVICES:
        stages = [s for d in outputs for s in d.message.stages if s.service == service]
        jobs = {(stage.start_us, stage.queue_us, stage.compute_us) for stage in stages}
        batches = added["cutwatch_stage_queue_seconds_count", service]
        assert 0 < batches == added["cutwatch_stage_compute_seconds_count", service] <= len(jobs)
    wait_for(lambda: "cutwatch.window.duration" in collector.metric_names)


def test_http_export_with_a_ratio_a_name_and_headers_is_flushed_at_exit(
    config, collector, tmp_path
):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.http_endpoint,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-plant=south",
        "OTEL_SERVICE_NAME": "front-door",
        "OTEL_TRACES_SAMPLER": "traceidratio",
        "OTEL_TRACES_SAMPLER_ARG": "0.5",
    }
    with Up(tmp_path / "up.log", config, env) as up, Client(up.gateway) as client:
        outputs = decisions(stream_all(client, "sim-lathe-1", SIGNAL))
    ids = [decision.message.trace_id for decision in outputs if decision.message.trace_id]
    assert 0 < len(set(ids)) == len(ids) < len(outputs)
    for trace_id in ids:
        resource, _ = assert_whole(collector.trace(trace_id), "window", WINDOW_SERVICES)
        assert resource["service.name"] == "front-door"
    assert collector.headers["x-plant"] == "south"


def test_a_collector_that_never_answers_holds_up_nothing(config, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3600",  # a decision that waited would never come
            "OTEL_TRACES_SAMPLER": "always_on",
            "OTEL_BSP_MAX_QUEUE_SIZE": "512",
        }
        with Up(tmp_path / "up.log", config, env) as up, Client(up.gateway) as client:
            outputs = decisions(stream_all(client, "sim-lathe-1", lathe_signal(20), replay=False))
    assert len(outputs) == 196 and all(d.able_to_monitor and d.message.trace_id for d in outputs)
