import pytest

from cutwatch.gateway.anomaly import AnomalyReader, region_of
from cutwatch.gateway.state import SharedState
from cutwatch.runtime.layout import Layout
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint


@pytest.mark.parametrize(
    ("score", "region"),
    [
        (0.39, pb.REGION_NORMAL),
        (0.4, pb.REGION_BOUNDARY),
        (0.6, pb.REGION_BOUNDARY),
        (0.61, pb.REGION_ANOMALOUS),
    ],
)
def test_the_three_regions(score, region):
    assert region_of(score, epsilon=0.1) == region


@pytest.mark.parametrize(
    ("before", "region"),
    [(0.1, pb.REGION_NORMAL), (0.5, pb.REGION_BOUNDARY), (0.9, pb.REGION_ANOMALOUS)],
)
def test_the_preceding_second_settles_a_boundary_score(demo_bundles, before, region):
    bundle = demo_bundles["anomaly"]
    layout = Layout(bundle.manifest.signals.channels, 100)
    watch = AnomalyReader(bundle, layout, SharedState(Checkpoint()))
    for score in [before] * 10 + [0.5 + bundle.manifest.epsilon / 2]:
        watch.judge(decision := pb.Decision(), {"x": score, "z": score}, trusted=True)
    assert decision.anomaly.region == region
    assert decision.anomaly.certainty == pytest.approx(0.5)
