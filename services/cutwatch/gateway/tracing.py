"""Traces, made after the fact from the times that every call records anyway.

Whether a window was late or raised an alarm is known only at its end. So the services record no
spans: the gateway writes theirs, under their names, and a window without a trace costs nothing.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Sampler
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cutwatch.gateway.observer import Passage
from cutwatch.runtime.calls import Call
from cutwatch.v1 import decision_pb2 as pb

NO_PARENT = Context()
MAX_TRACERS = 256


def parent_of(traceparent: str) -> Context:
    if not traceparent:
        return NO_PARENT
    return TraceContextTextMapPropagator().extract({"traceparent": traceparent}, NO_PARENT)


@dataclass(frozen=True, slots=True)
class Choice:
    """A passage that will be traced."""

    passage: Passage
    trace_id: int
    parent: Context


class _ChosenIds(RandomIdGenerator):
    """Gives a root span the trace id that its decision was sent with."""

    chosen = 0

    def generate_trace_id(self) -> int:
        return self.chosen


class Tracing:
    def __init__(
        self, resource: Resource, sampler: Sampler, processors: Sequence[SpanProcessor]
    ) -> None:
        self._resource, self._sampler, self._processors = resource, sampler, processors
        self._random_ids, self._ids = RandomIdGenerator(), _ChosenIds()
        self._gateway = self._new_tracer(resource)
        self._replicas: dict[str, trace.Tracer] = {}

    def choose(self, passage: Passage, parent: Context) -> Choice | None:
        trace_id = trace.get_current_span(parent).get_span_context().trace_id
        trace_id = trace_id or self._random_ids.generate_trace_id()
        if not (
            passage.late
            or _is_alarming(passage.verdict)
            or self._sampler.should_sample(parent, trace_id, "window").decision.is_sampled()
        ):
            return None
        passage.verdict.trace_id = trace.format_trace_id(trace_id)
        return Choice(passage, trace_id, parent)

    def write(self, choice: Choice, stream: Context) -> None:
        passage, verdict = choice.passage, choice.passage.verdict
        to_wall_ns = time.time_ns() - time.monotonic_ns()
        link = trace.get_current_span(stream).get_span_context()
        self._ids.chosen = choice.trace_id
        root = self._gateway.start_span(
            "window" if isinstance(verdict, pb.Decision) else "cut",
            choice.parent,
            trace.SpanKind.SERVER,
            _attributes(passage),
            [trace.Link(link)] if link.is_valid and choice.parent is not stream else [],
            passage.started_ns + to_wall_ns,
        )
        for call in passage.calls:
            self._write_call(call, trace.set_span_in_context(root), to_wall_ns)
        root.end(passage.ended_ns + to_wall_ns)

    def _write_call(self, call: Call, window: Context, to_wall_ns: int) -> None:
        tracer = self._tracer_of(call)
        start_ns, end_ns = call.submitted_ns + to_wall_ns, call.ended_ns + to_wall_ns
        sent_ns = call.sent_ns + to_wall_ns if call.sent_ns else end_ns
        span = tracer.start_span(call.service.name, window, start_time=start_ns)
        inside = trace.set_span_in_context(span)
        tracer.start_span("queue", inside, start_time=start_ns).end(sent_ns)
        if call.failure:
            span.set_status(trace.StatusCode.ERROR, call.failure.text)
        else:
            # The replica reports a duration, not a time, so no two clocks need agree.
            compute_ns = 1000 * call.compute_us
            begin_ns = sent_ns + max(0, end_ns - sent_ns - compute_ns) // 2
            attributes = {"cutwatch.batch_size": call.batch_size}
            compute = tracer.start_span(
                "compute", inside, attributes=attributes, start_time=begin_ns
            )
            compute.end(begin_ns + compute_ns)
        span.end(end_ns)

    def _tracer_of(self, call: Call) -> trace.Tracer:
        key = f"{call.service.name}@{call.replica}"
        if key not in self._replicas:
            if len(self._replicas) >= MAX_TRACERS:  # pods come and go
                self._replicas.clear()
            identity = Resource({"service.name": call.service.name, "service.instance.id": key})
            self._replicas[key] = self._new_tracer(self._resource.merge(identity))
        return self._replicas[key]

    def _new_tracer(self, resource: Resource) -> trace.Tracer:
        provider = TracerProvider(ALWAYS_ON, resource, False, id_generator=self._ids)
        for processor in self._processors:
            provider.add_span_processor(processor)
        return provider.get_tracer("cutwatch")


def _attributes(passage: Passage) -> dict[str, str | int | bool]:
    verdict = passage.verdict
    attributes: dict[str, str | int | bool] = {
        "cutwatch.machine": verdict.machine,
        "cutwatch.stream_id": verdict.stream_id,
        "cutwatch.status": pb.Status.Name(verdict.status).removeprefix("STATUS_"),
        "cutwatch.reasons": "; ".join(reason.text for reason in verdict.reasons),
        "cutwatch.cut_id": verdict.cut_id,
    }
    if isinstance(verdict, pb.Decision):
        attributes |= {"cutwatch.hop": verdict.hop, "cutwatch.late": passage.late}
    return attributes


def _is_alarming(verdict: pb.Decision | pb.CutReport) -> bool:
    """Not one that only waits to be acknowledged, which may take days."""
    return verdict.status == pb.STATUS_ALARM and verdict.reasons[0].code == pb.REASON_CODE_ANOMALY
