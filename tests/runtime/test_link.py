import asyncio
from types import SimpleNamespace

from cutwatch.runtime import replicas
from cutwatch.runtime.calls import Call
from cutwatch.runtime.catalog import INGEST
from cutwatch.runtime.dialing import dialer
from cutwatch.runtime.profile import Signals
from cutwatch.v1.signal_ingest_pb2 import IngestJob

HOUR_NS = 3600 * 10**9


def test_the_pace_gathers_live_jobs_but_holds_no_replay_and_no_stream_that_is_behind(
    up, monkeypatch
):
    monkeypatch.setattr(replicas, "MAX_PACE_NS", HOUR_NS)

    async def scenario():
        ingest = replicas.Replicas(INGEST, dialer(INGEST.name, None))
        ingest.require({"key": Signals(channels=[{"name": "x", "rate_hz": 10}])})
        ingest.set_addresses({up.addresses[INGEST.name]}, tasks=asyncio)

        def submit(urgent=True, behind=False):
            call = Call(INGEST, "m", IngestJob(signals_key="key"), 1, urgent, 0)
            call.behind = behind
            ingest.submit(call)
            return call

        await submit().done
        ingest.paced_by = [SimpleNamespace(round_trip_ns=HOUR_NS)]
        held, replayed = [submit(), submit()], submit(urgent=False)
        await replayed.done
        await asyncio.sleep(0.2)
        assert not any(call.done.done() for call in held)
        await submit(behind=True).done
        assert [(call.batch_size, call.leads_batch) for call in held] == [(3, True), (3, False)]

    asyncio.run(asyncio.wait_for(scenario(), 60))
