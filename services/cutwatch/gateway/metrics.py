"""Histograms of every window, cut and batch. Machines are no label, so series stay few."""

from opentelemetry.metrics import Histogram, Meter

from cutwatch.gateway.observer import Passage
from cutwatch.v1 import decision_pb2 as pb

BUCKETS_S = [1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 30]
STATUS_NAMES = {number: name.removeprefix("STATUS_") for name, number in pb.Status.items()}


class Metrics:
    def __init__(self, meter: Meter) -> None:
        def histogram(name: str, description: str) -> Histogram:
            return meter.create_histogram(
                f"cutwatch.{name}", "s", description, explicit_bucket_boundaries_advisory=BUCKETS_S
            )

        self._window = histogram("window.duration", "From a hop's last sample to its decision")
        self._cut = histogram("cut.duration", "Feature extraction and wear for one cut")
        self._queue = histogram("stage.queue", "The longest wait of a job in a batch")
        self._compute = histogram("stage.compute", "A service's work on the batch")
        self.shadow = meter.create_counter(
            "cutwatch.shadow.comparisons", "", "Hops and cuts that a candidate bundle was given"
        )

    def record(self, passage: Passage, profile: str, mode: str) -> None:
        verdict = passage.verdict
        whole = self._window if isinstance(verdict, pb.Decision) else self._cut
        labels = {"profile": profile, "mode": mode, "status": STATUS_NAMES[verdict.status]}
        whole.record((passage.ended_ns - passage.started_ns) / 1e9, labels)
        for call in passage.calls:
            if call.leads_batch:  # a record for each job would cost a tenth of a decision
                call.leads_batch = False
                labels = {"service": call.service.name, "mode": mode}
                self._queue.record((call.sent_ns - call.submitted_ns) / 1e9, labels)
                self._compute.record(call.compute_us / 1e6, labels)
