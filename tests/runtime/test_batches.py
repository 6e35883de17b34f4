import numpy as np

from cutwatch.client.packing import pack
from cutwatch.runtime.batches import answer
from cutwatch.runtime.catalog import ANOMALY
from cutwatch.runtime.engines import Runtime
from cutwatch.v1.batch_pb2 import WindowJob


def test_a_job_that_fails_takes_no_other_with_it(demo_bundles):
    servicer = ANOMALY.servicer(Runtime())
    handler = servicer.handle
    version, samples = demo_bundles["anomaly"].version, pack(np.sin(np.arange(200)))
    servicer.loaded[version] = servicer.load(demo_bundles["anomaly"])
    good = WindowJob(bundle_version=version, samples=samples, hop_edges=[0, 100])
    short = WindowJob(bundle_version=version, samples=samples[:80], hop_edges=[0, 100])
    unknown = WindowJob(bundle_version="other", samples=samples, hop_edges=[0, 100])
    results = answer(ANOMALY, handler, [good, short, unknown, good]).results
    assert [bool(result.error) for result in results] == [False, True, True, False]
    assert "does not hold other" in results[2].error
    assert results[0] == results[3] == answer(ANOMALY, handler, [good]).results[0]
