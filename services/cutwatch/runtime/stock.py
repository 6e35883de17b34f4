"""Keeps one replica holding the supplies that its gateway wants."""

import asyncio
from collections.abc import Callable, Mapping

import grpc

from cutwatch.runtime import supplies
from cutwatch.runtime.dialing import read_from, start_call
from cutwatch.runtime.supplies import Supply
from cutwatch.v1 import replica_pb2 as pb

HOLD = pb.DESCRIPTOR.services_by_name["ReplicaService"].methods[0]


class Stock:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.held: set[str] = set()
        self.refused: dict[str, str] = {}
        """Why, by key. A supply is tried again only after it was not wanted."""
        self._on_change = on_change
        self._wanted: Mapping[str, Supply] = {}
        self._stale = asyncio.Event()

    def want(self, wanted: Mapping[str, Supply]) -> None:
        self._wanted = wanted
        self._stale.set()

    async def keep(self, channel: grpc.aio.Channel) -> None:
        call = start_call(channel, HOLD)
        while await self._stale.wait():
            self._stale.clear()
            wanted, known = self._wanted, self.held.union(self.refused)
            for key in known.difference(wanted):
                self.held.discard(key)
                self.refused.pop(key, None)
                await call.write(pb.HoldRequest(key=key))
                await read_from(call)
            for key in (key for key in wanted if key not in known):
                await call.write(supplies.to_request(key, wanted[key]))
                if error := (await read_from(call)).error:
                    self.refused[key] = f"cannot load {supplies.in_words(wanted[key])}: {error}"
                else:
                    self.held.add(key)
                self._on_change()
