"""Each waveform source against the SDK, with 20 machines on one core; and from fault to bit."""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import uvloop

from benchmarks.race.trials import print_row
from cutwatch.adapters import simulation
from cutwatch.adapters.config import read_config
from cutwatch.adapters.modbus import device as modbus_device
from cutwatch.adapters.modbus.registers import MAP
from cutwatch.adapters.simulation import BLOCK_S, Moment, SimulatedMachine
from cutwatch.client import Alarm, AsyncClient, Decision
from cutwatch.demo import CONFIG
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from tests.support.adapters import LATHE, write_config
from tests.support.peers import Mosquitto
from tests.support.processes import Running, Up, cutwatch, free_port

MACHINES, SECONDS, WARM_UP_S, START_S = 20, 15, 2, 9
ADAPTER_CORE, OTHER_CORES = {(cores := sorted(os.sched_getaffinity(0)))[-1]}, set(cores[:-1])
WRITTEN = ("heartbeat", "status", "reason", "able_to_monitor", "alarm", "wear", "report_status")


def sources(names, folder, broker):
    """Where a protocol can write results too, it does."""

    def shared(wiring, **connection):
        return {"all": connection | {"machines": {name: wiring(name) for name in names}}}

    def each(connection, wiring):
        return {name: connection(name) | {"machines": {name: wiring}} for name in names}

    def modbus(kind):
        blocks = {
            "channels": LATHE,
            "at": 100,
            "counter": 99,
            "samples": 100,
            "slots": 4,
            "type": kind,
        }
        return each(
            lambda _: {"protocol": "modbus", "address": f"127.0.0.1:{free_port()}"},
            {"blocks": [blocks], "outputs": 0},
        )

    def mqtt(form):
        def wiring(name):
            return {
                "blocks": [{"channels": LATHE, "at": name, "format": form}],
                "outputs": f"out/{name}",
            }

        return shared(wiring, protocol="mqtt", address=broker.address)

    def nodes(name):
        blocks = {"channels": LATHE, "at": f"ns=2;s={name}", "counter": f"ns=2;s={name}.n"}
        outputs = {output: f"ns=2;s={name}.{output}" for output in WRITTEN}
        return {"blocks": [blocks | {"samples": 100, "slots": 4}], "outputs": outputs}

    def metrics(name):
        source, ours = {"group": "g", "node": name}, {"group": "results", "node": name}
        return {"source": source, "blocks": [{"channels": LATHE, "counter": "n"}], "outputs": ours}

    def files(form):
        return each(
            lambda name: {
                "protocol": "file",
                "path": str(folder / f"{name}.{form}"),
                "format": form,
            },
            {"blocks": [{"channels": LATHE}]},
        )

    series = {"series": {channel: channel for channel in LATHE}}
    keys = {
        "identity": str(folder / "adapter"),
        "server_certificate": str(folder / "plc/certificate.der"),
    }
    return {
        "OPC UA, encrypted": shared(
            nodes, protocol="opcua", url=f"opc.tcp://127.0.0.1:{free_port()}", **keys
        ),
        "Modbus, float32": modbus("float32"),
        "MQTT, JSON": mqtt("json"),
        "MQTT, packed": mqtt("packed"),
        "Sparkplug B": shared(metrics, protocol="sparkplug", address=broker.address),
        "SHDR": each(lambda _: {"protocol": "shdr", "address": f"127.0.0.1:{free_port()}"}, series),
        "MTConnect agent": each(
            lambda _: {"protocol": "mtconnect", "url": f"http://127.0.0.1:{free_port()}"}, series
        ),
        "File, CSV": files("text"),
        "File, packed": files("packed"),
    }


def moments(seed, fault_sample=None):
    """Made in advance. The first is only the state before the start."""
    lathe, blocks = Lathe(seed), round((WARM_UP_S + SECONDS) / BLOCK_S) + 2
    pieces = [lathe.read(fault_sample or 0).samples]
    if fault_sample:
        lathe.inject(Fault.CHATTER)
    samples = np.concatenate([*pieces, lathe.read(100 * blocks - len(pieces[0])).samples])
    split = [samples[:100], *np.split(samples, blocks)]
    return iter(
        [Moment(n, 1000, dict(zip(LATHE, rows.T, strict=True)), {}) for n, rows in enumerate(split)]
    )


def due_s(start_s, place, sample):
    return start_s + BLOCK_S * place / MACHINES + sample / 1000


async def through_the_sdk(gateway, machines, start_s):
    async def show(stream, moment):
        await stream.send(np.stack(list(moment.columns.values()), axis=1))
        stream.poll()

    async with AsyncClient(gateway) as client, contextlib.AsyncExitStack() as streams:
        for name, machine in machines.items():
            machine.viewers.append(
                partial(show, await streams.enter_async_context(client.stream(name)))
            )
        await asyncio.gather(
            *(m.play(due_s(start_s, k, 0)) for k, m in enumerate(machines.values()))
        )


def devices(gateway, config, names, start_s, faults, bits):
    """In a process of their own."""
    machines = {name: SimulatedMachine(name, moments(k, faults[k])) for k, name in enumerate(names)}
    answer, places = modbus_device.Memory.answer, {}

    async def timed(memory, function, first, start, count, registers, written):
        if written and written[MAP["alarm"].at] and memory not in places:
            places[memory] = bits.put(time.monotonic())
        await answer(memory, function, first, start, count, registers, written)

    modbus_device.Memory.answer = timed
    if config is None:
        uvloop.run(through_the_sdk(gateway, machines, start_s))
    else:
        uvloop.run(simulation.run(read_config(config), machines, start_s))


async def trial(gateway, folder, names, connections, faults=None):
    """Latencies in ms from each block's due time to its decision, as a subscriber gets them."""
    start_s, spawn = time.monotonic() + START_S, multiprocessing.get_context("spawn")
    config, bits = (
        connections and write_config(folder, gateway, connections, stale_after_s=2),
        spawn.Queue(),
    )
    arguments = (gateway, config, names, start_s, faults or [None] * MACHINES, bits)
    (plant := spawn.Process(target=devices, args=arguments)).start()
    hops = range(round(WARM_UP_S / BLOCK_S), round((WARM_UP_S + SECONDS) / BLOCK_S))
    latencies, alarms = [], {}

    async def follow(place, name):
        async for output in client.subscribe(name):
            if isinstance(output, Alarm):
                alarms.setdefault(place, due_s(start_s, place, 100 * (output.hop + 1)))
            elif isinstance(output, Decision) and output.hop in hops and output.anomaly:
                latencies.append(
                    1000 * (time.monotonic() - due_s(start_s, place, 100 * (output.hop + 1)))
                )

    async with AsyncClient(gateway) as client:
        followers = [asyncio.create_task(follow(*each)) for each in enumerate(names)]
        for name in names:
            await client.arm(name, "benchmark")
        await asyncio.sleep(2)
        with (
            Running(folder / "adapter.log", "adapter", config)
            if config
            else contextlib.nullcontext() as adapter
        ):
            await asyncio.sleep(start_s - 1 - time.monotonic())
            process = psutil.Process(adapter.process.pid if adapter else None)
            for thread in process.threads() if adapter else ():
                os.sched_setaffinity(thread.id, ADAPTER_CORE)
            await asyncio.sleep(start_s + WARM_UP_S - time.monotonic())
            process.cpu_percent()
            await asyncio.sleep(SECONDS + 0.15)
            core, memory_mb = process.cpu_percent(), process.memory_info().rss / 1e6
        for follower in followers:
            follower.cancel()
    plant.terminate()
    plant.join()
    bits_s = sorted(bits.get() for _ in range(bits.qsize()))
    return latencies, MACHINES * len(hops), core, memory_mb, (start_s, alarms, bits_s)


async def main(gateway, folder, broker, chosen):
    rounds = itertools.count()

    def new_names(profile="reference"):
        number = next(rounds)
        return [f"{profile}-{number}-{place}" for place in range(MACHINES)]

    print_row("Source", "Judged", "p50", "p99", "Added at p50", "To the SDK", "Core", "Memory")
    for title in [
        "SDK",
        *filter(lambda title: chosen in title, sources([], folder, broker)),
        "SDK",
    ]:
        names = new_names()
        connections = sources(names, folder, broker).get(title)
        latencies, due, core, memory_mb, _ = await trial(gateway, folder, names, connections)
        p50, p99 = np.percentile(latencies, [50, 99])
        if not connections:
            sdk_p50 = p50
        costs = [
            f"{p50 - sdk_p50:.1f} ms",
            f"{p50 / sdk_p50:.1f}x",
            f"{core:.0f}%",
            f"{memory_mb:.0f} MB",
        ]
        print_row(
            title,
            f"{len(latencies)} of {due}",
            f"{p50:.1f} ms",
            f"{p99:.1f} ms",
            *costs * bool(connections),
        )
    if chosen in "fault":
        await fault_to_bit(gateway, folder, broker, new_names("sim-lathe"))


async def fault_to_bit(gateway, folder, broker, names):
    """The faults are 250 ms apart, within the first cut, so the bits come in the alarms' order."""
    faults = [2500 + 250 * place + random.Random(place).randrange(100) for place in range(MACHINES)]
    connections = sources(names, folder, broker)["Modbus, float32"]
    *_, (start_s, alarms, bits_s) = await trial(gateway, folder, names, connections, faults)
    order = sorted(alarms, key=alarms.get)
    assert len(order) == len(bits_s) == MACHINES
    since = {
        "the fault's first sample": [due_s(start_s, place, faults[place]) for place in order],
        "the block that completes the evidence": [alarms[place] for place in order],
    }
    for title, times_s in since.items():
        spans_ms = 1000 * (np.array(bits_s) - times_s)
        print_row(
            f"To the bit from {title}",
            f"median {np.median(spans_ms):.0f} ms",
            f"longest {max(spans_ms):.0f} ms",
        )


if __name__ == "__main__":
    os.sched_setaffinity(0, OTHER_CORES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for holder in ("adapter", "plc"):
            cutwatch("opcua-identity", folder / holder)
        with Up(folder / "up.log", CONFIG) as up, Mosquitto(folder) as broker:
            uvloop.run(main(up.gateway, folder, broker, "".join(sys.argv[1:])))
