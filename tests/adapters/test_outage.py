"""While the gateway is away."""

import time

import psutil

from tests.support.adapters import LATHE, Adapter, Pump, codes_in
from tests.support.deployment import replace_file
from tests.support.processes import Up, wait_for


def test_samples_wait_in_a_bounded_buffer_and_what_overflows_is_a_gap(tmp_path):
    def send(number, rows):
        with (tmp_path / "daq.bin").open("ab") as file:
            file.write(rows.tobytes())

    def told():
        return adapter.results("decision")[-1]

    name = "sim-lathe-1"
    daq = {"protocol": "file", "path": "daq.bin", "format": "packed"}
    daq["machines"] = {name: {"blocks": [{"channels": LATHE}]}}
    replace_file(config := tmp_path / "cutwatch.yaml", {"demo": True})
    with (
        Up(tmp_path / "up.log", config) as up,
        Adapter(tmp_path, up.gateway, {"daq": daq}, stale_after_s=2, buffer_mb=0.2) as adapter,
        Pump(send) as pump,
    ):
        adapter.wait_for_ok()
        # Held, so that it does not start another gateway yet.
        (supervisor := psutil.Process(up.process.pid)).suspend()
        try:
            up.service("gateway").kill()
            lost_at = pump.number
            wait_for(lambda: "GATEWAY_AWAY" in codes_in(told()))
            wait_for(lambda: pump.number > lost_at + 55)
            before = len(adapter.decisions())
        finally:
            supervisor.resume()
        wait_for(lambda: len(adapter.decisions()) > before)
        back_ns = time.time_ns() - 10**9
        adapter.wait_for_ok()
    decisions = adapter.decisions()
    assert [int(d["hop"]) for d in decisions] == list(range(4, 4 + len(decisions)))
    gaps = ["GAP" in codes_in(decision) for decision in decisions[before:]]
    waited = [
        d for d in decisions[before:] if int(d["timeNs"]) < back_ns and "GAP" not in codes_in(d)
    ]
    assert gaps[0] and gaps == sorted(gaps, reverse=True) and 0 < len(waited) < 50
