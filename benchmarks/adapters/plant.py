"""The machines' side, in a process of its own."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from functools import partial

import grpc
import numpy as np
import uvloop

from cutwatch.adapters import simulation
from cutwatch.adapters.config import read_config
from cutwatch.adapters.modbus.device import Memory
from cutwatch.adapters.modbus.registers import MAP
from cutwatch.adapters.simulation import BLOCK_S, Moment, SimulatedMachine
from cutwatch.client import AsyncClient
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe
from cutwatch.v1.gateway_pb2 import SendChunkRequest
from cutwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from tests.support.adapters import LATHE

WARM_UP_S = 2


@dataclass(frozen=True)
class Shape:
    profile: str
    machines: int
    rate_hz: int
    block_ms: int
    seconds: int

    @property
    def samples(self):
        return self.rate_hz * self.block_ms // 1000

    def due_s(self, start_s, place, signal_s):
        return start_s + BLOCK_S * place / self.machines + signal_s


def moments(shape, seed, fault_s):
    """Made in advance. The first is only the state before the start."""
    lathe, total = Lathe(seed), (WARM_UP_S + shape.seconds + 1) * shape.rate_hz
    before = lathe.read(round(fault_s * shape.rate_hz)).samples
    if fault_s:
        lathe.inject(Fault.CHATTER)
    signal = np.concatenate([before, lathe.read(total - len(before)).samples])
    for number, rows in enumerate(
        [signal[: shape.samples], *np.split(signal, total // shape.samples)]
    ):
        yield Moment(number, shape.rate_hz, dict(zip(LATHE, rows.T, strict=True)), {})


async def without_an_adapter(way, gateway, machines, starts_s):
    async def streamed(stream, moment):
        await stream.send(moment.columns)
        stream.poll()

    async def posted(name, moment):
        channels = {channel: {"values": x.tolist()} for channel, x in moment.columns.items()}
        await stub.SendChunk(SendChunkRequest(machine=name, channels=channels))

    stub = GatewayServiceStub(grpc.aio.insecure_channel(gateway))
    async with AsyncClient(gateway) as client, contextlib.AsyncExitStack() as streams:
        for name, machine in machines.items():
            stream = way == "SDK" and await streams.enter_async_context(client.stream(name))
            machine.viewers.append(partial(streamed, stream) if stream else partial(posted, name))
        await asyncio.gather(*map(SimulatedMachine.play, machines.values(), starts_s, strict=False))
        await asyncio.Future()


def play(way, gateway, shape, faults_s, start_s, bits):
    """`way` is SDK, SendChunk or a config. `bits` gets the time of each PLC's first alarm."""
    machines = {
        name: SimulatedMachine(name, iter([*moments(shape, seed, fault_s)]))
        for seed, (name, fault_s) in enumerate(faults_s.items())
    }
    answer, alarmed = Memory.answer, set()

    async def timed(memory, function, first, start, count, registers, written):
        if written and written[MAP["alarm"].at] and memory not in alarmed:
            alarmed.add(memory)
            bits.put(time.monotonic())
        await answer(memory, function, first, start, count, registers, written)

    Memory.answer = timed
    if isinstance(way, str):
        starts_s = [shape.due_s(start_s, place, 0) for place in range(shape.machines)]
        uvloop.run(without_an_adapter(way, gateway, machines, starts_s))
    else:
        uvloop.run(simulation.run(read_config(way), machines, start_s))
