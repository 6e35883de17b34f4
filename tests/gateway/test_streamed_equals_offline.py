from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import onnxruntime
import pytest

from cutwatch.client.outputs import typed
from cutwatch.feature_extraction.features import extract
from cutwatch.runtime.plant import read_plant
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.signals import CHANNELS
from cutwatch.tool_wear_classifier.classes import predict
from cutwatch.tool_wear_classifier.svm import WearSvm
from cutwatch.v1 import gateway_pb2, gateway_pb2_grpc
from tests.support.recordings import judged_offline, recording_of
from tests.support.signals import (
    VIBRATION_X,
    VIBRATION_Z,
    assert_same,
    assert_same_outputs,
    decisions,
    lathe_signal,
    opening,
    raw_chunk,
    reports,
    stream_all,
)

SIGNAL = lathe_signal(12.85, fault=Fault.CHATTER, fault_s=(5.6, 6.8))


@pytest.fixture(scope="module")
def offline(config):
    profile = read_plant(config).profiles["sim-lathe"]
    return judged_offline(profile, recording_of(dict(zip(CHANNELS, SIGNAL.T, strict=True))))


@pytest.mark.parametrize("chunk", [1, 7, 99, 100, 101, 512, 12_850])
def test_any_chunk_size_gives_the_offline_verdicts(client, offline, chunk):
    outputs = stream_all(client, "sim-lathe-1", SIGNAL, chunk)
    assert [decision.hop for decision in decisions(outputs)] == list(range(4, 128))
    assert len(offline.reports) == 3 and len(offline.alarms) == 2
    assert_same(decisions(outputs), offline.decisions)
    assert_same(reports(outputs), offline.reports)


@pytest.mark.parametrize("mode", [gateway_pb2.STREAM_MODE_LIVE, gateway_pb2.STREAM_MODE_REPLAY])
@pytest.mark.parametrize("chunk", [3, 64, 130, 12_850])
def test_so_do_chunks_that_the_sdk_has_not_regrouped(up, offline, chunk, mode):
    starts = range(0, len(SIGNAL), chunk)
    requests = [opening(f"sim-lathe-raw-{chunk}", mode=mode)]
    requests += [raw_chunk(SIGNAL[start : start + chunk], start) for start in starts]
    with grpc.insecure_channel(up.gateway) as channel:
        responses = gateway_pb2_grpc.GatewayServiceStub(channel).Monitor(iter(requests))
        outputs = [typed(output) for response in responses for output in response.outputs]
    assert_same(reports(outputs), offline.reports)
    if mode == gateway_pb2.STREAM_MODE_REPLAY:  # live, a wear verdict counts from when it comes
        assert_same(decisions(outputs), offline.decisions)


@pytest.mark.parametrize("chunk", [13, 100, 2500])
def test_a_live_stream_gives_the_offline_probabilities(client, offline, chunk):
    outputs = stream_all(client, f"sim-lathe-live-{chunk}", SIGNAL, chunk, replay=False)
    assert_same(reports(outputs), offline.reports)
    for live, expected in zip(decisions(outputs), offline.decisions, strict=True):
        assert live.anomaly.score == pytest.approx(expected.anomaly.score, abs=1e-4)
        for head in expected.quality.heads:
            wanted = pytest.approx(dict(head.probabilities), abs=1e-4)
            assert live.quality[head.name].probabilities == wanted


def test_machines_that_share_batches_get_their_own_verdicts(client):
    signals = [lathe_signal(10, seed=n, first_pass=n + 2) for n in range(6)]
    alone = [stream_all(client, "sim-lathe-1", signal) for signal in signals]
    with ThreadPoolExecutor(len(signals)) as pool:
        together = list(
            pool.map(
                lambda n: stream_all(client, f"sim-lathe-cell-{n}", signals[n], 100, replay=False),
                range(len(signals)),
            )
        )
    stages = [s for outputs in together for d in decisions(outputs) for s in d.message.stages]
    assert max(stage.batch_size for stage in stages if stage.service == "cnn-quality") > 1
    for outputs, expected in zip(together, alone, strict=True):
        assert_same(reports(outputs), [report.message for report in reports(expected)])
        scores = [[d.anomaly.score for d in decisions(each)] for each in (outputs, expected)]
        np.testing.assert_allclose(*scores, atol=1e-4)


def test_verdicts_equal_the_models_run_by_hand(client, demo_bundles):
    """Shares no windowing with the product, so a fault common to both paths would show."""
    outputs = stream_all(client, "sim-lathe-1", SIGNAL, 333)
    cnn, lstm = (
        onnxruntime.InferenceSession(demo_bundles[kind].read_weights())
        for kind in ("quality", "anomaly")
    )
    heads = demo_bundles["quality"].manifest.heads
    for decision in decisions(outputs):
        end = decision.message.samples[0].end
        assert end == 100 * (decision.hop + 1)
        (expected,) = cnn.run(None, {"windows": SIGNAL[None, end - 500 : end].transpose(0, 2, 1)})
        got = [decision.quality[h.name].probabilities[name] for h in heads for name in h.classes]
        np.testing.assert_allclose(got, expected[0], atol=1e-4)
        axes = SIGNAL[:, [VIBRATION_X, VIBRATION_Z]]
        windows = np.stack([axes[end - back - 50 : end - back].T for back in (0, 25, 50, 75)])
        scores = decision.anomaly.channel_scores
        expected = lstm.run(None, {"windows": windows})[0].mean(axis=0)
        np.testing.assert_allclose(
            [scores["vibration_x"], scores["vibration_z"]], expected, atol=1e-4
        )
    wear = demo_bundles["wear"]
    first, _, third = reports(outputs)
    for report in (first, third):
        cut = SIGNAL[100 * report.hops.start : 100 * report.hops.stop]
        features = [
            value
            for channel, names in zip(wear.manifest.inputs, wear.manifest.features, strict=True)
            for value in extract(cut[:, CHANNELS.index(channel)], 1000, names)
        ]
        _, (vb_mm,) = predict(WearSvm.from_bytes(wear.read_weights()), np.array([features]))
        assert report.wear.vb_mm == pytest.approx(vb_mm, abs=1e-6)


def test_columns_are_matched_by_name(client):
    order = [3, 0, 7, 1, 6, 2, 5, 4]
    names = [CHANNELS[column].upper() for column in order]
    shuffled = stream_all(client, "sim-lathe-1", SIGNAL[:, order], channels=names)
    assert_same_outputs(shuffled, stream_all(client, "sim-lathe-1", SIGNAL))


def test_a_sensor_offset_changes_no_anomaly_score(client):
    shifted = SIGNAL.copy()
    shifted[:, [VIBRATION_X, VIBRATION_Z]] += 0.1  # 50 mg
    plain, moved = (decisions(stream_all(client, "sim-lathe-1", x)) for x in (SIGNAL, shifted))
    np.testing.assert_allclose(*([d.anomaly.score for d in ds] for ds in (plain, moved)), atol=1e-4)
