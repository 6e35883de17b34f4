"""An OTLP receiver on real sockets, over gRPC and over HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc


class Collector:
    def __init__(self):
        self.spans = []  # (resource attributes, span)
        self.metric_names = set()
        self.headers = {}
        collector = self

        class Traces(trace_service_pb2_grpc.TraceServiceServicer):
            def Export(self, request, context):
                collector._keep(request, context.invocation_metadata())
                return trace_service_pb2.ExportTraceServiceResponse()

        class Metrics(metrics_service_pb2_grpc.MetricsServiceServicer):
            def Export(self, request, context):
                for resource in request.resource_metrics:
                    for scope in resource.scope_metrics:
                        collector.metric_names.update(metric.name for metric in scope.metrics)
                return metrics_service_pb2.ExportMetricsServiceResponse()

        class Http(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.path == "/v1/traces":
                    request = trace_service_pb2.ExportTraceServiceRequest.FromString(body)
                    collector._keep(request, self.headers.items())
                self.send_response(200)
                self.end_headers()

        self._grpc = grpc.server(ThreadPoolExecutor(2))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Traces(), self._grpc)
        metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(Metrics(), self._grpc)
        self.grpc_endpoint = f"http://127.0.0.1:{self._grpc.add_insecure_port('127.0.0.1:0')}"
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Http)
        self.http_endpoint = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        self._grpc.start()
        threading.Thread(target=self._http.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._grpc.stop(0)
        self._http.shutdown()
        self._http.server_close()

    def _keep(self, request, headers):
        self.headers.update(headers)
        for batch in request.resource_spans:
            resource = {a.key: a.value.string_value for a in batch.resource.attributes}
            self.spans += [(resource, span) for scope in batch.scope_spans for span in scope.spans]

    def trace(self, trace_id):
        """Its spans, once its root has come, which is sent last."""
        spans = [(r, span) for r, span in self.spans if span.trace_id.hex() == trace_id]
        return spans if any(span.name in ("window", "cut") for _, span in spans) else None
