"""The profile has two vibration channels in mV at 1 kHz, and a held load at 2 Hz."""

import numpy as np
import pytest

from cutwatch.client import Status
from tests.support.signals import (
    VIBRATION_X,
    VIBRATION_Z,
    decisions,
    hops_with,
    lathe_signal,
    reports,
    stream_all,
)

SIGNAL = lathe_signal(8)
FAST = {"vibration_x": 1000 * SIGNAL[:, VIBRATION_X], "vibration_z": 1000 * SIGNAL[:, VIBRATION_Z]}
LOAD = np.array([0, 0, 50, 50, 50, 15, 15, 0, 0, 0, 0, 40, 40, 40, 0, 0], float)


def streamed(client, *sends):
    with client.stream("mixed-1", replay=True) as stream:
        for signals in sends:
            stream.send(signals)
        stream.finish()
        return list(stream.outputs())


def each_second():
    for second in range(8):
        yield {name: x[1000 * second : 1000 * second + 1000] for name, x in FAST.items()}
        yield {"load": LOAD[2 * second : 2 * second + 2]}


@pytest.mark.parametrize("sends", [[FAST | {"load": LOAD}], list(each_second())])
def test_rates_are_joined_by_time_and_calibrated(client, sends):
    outputs = streamed(client, *sends)
    assert [report.hops for report in reports(outputs)] == [range(10, 35), range(55, 70)]
    assert [(d.hop, d.status) for d in decisions(outputs)] == [(h, Status.OK) for h in range(80)]
    in_volts = [d.anomaly.score for d in decisions(stream_all(client, "sim-lathe-1", SIGNAL))]
    np.testing.assert_allclose(
        [d.anomaly.score for d in decisions(outputs)[4:]], in_volts, atol=1e-4
    )


def test_a_rate_that_stops_is_a_gap_and_the_models_that_do_not_read_it_go_on(client):
    outputs = streamed(client, {"load": LOAD[:2]}, FAST)
    assert hops_with(outputs, "GAP") == list(range(10, 80))
    assert all(decision.anomaly for decision in decisions(outputs))


def test_a_bad_slow_sample_spoils_every_hop_that_it_holds_for(client):
    load = LOAD.copy()
    load[8] = np.nan
    assert hops_with(streamed(client, FAST | {"load": load}), "NOT_FINITE") == list(range(40, 45))
