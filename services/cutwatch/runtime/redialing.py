"""Keeps a connection to each process of a service, as their addresses come and go."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import grpc

from cutwatch.runtime.dialing import BREAKS, Dial
from cutwatch.runtime.presence import Attendance

log = logging.getLogger(__name__)

REDIAL_PAUSE_S = 0.1
# Until then the process is taken to be starting, and dialled often.
PATIENCE_S = 30
SLOW_REDIAL_PAUSE_S = 1


@dataclass(frozen=True)
class Connection:
    """To a process that has said that it is ready."""

    address: str
    channel: grpc.aio.Channel
    attendance: Attendance
    process_id: str


class Redialer:
    def __init__(self, name: str, dial: Dial, use: Callable[[Connection], Awaitable[None]]) -> None:
        """`use` runs for each connection, and may raise one of `BREAKS`."""
        self._name, self._dial, self._use = name, dial, use
        self.addresses: set[str] = set()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def set_addresses(self, addresses: set[str], tasks: asyncio.TaskGroup) -> None:
        """A connection outlasts its address, so that a fault in discovery breaks none."""
        self.addresses = addresses
        for address in addresses.difference(self._tasks):
            self._tasks[address] = tasks.create_task(self._keep(address))

    async def _keep(self, address: str) -> None:
        since, warned = time.monotonic(), False
        while address in self.addresses:
            connection = None
            try:
                async with self._dial(address) as channel:
                    attendance = Attendance(channel)
                    process_id = await attendance.arrival()
                    await self._use(
                        connection := Connection(address, channel, attendance, process_id)
                    )
            except BREAKS as error:
                if connection:
                    log.warning("Lost %s at %s", self._name, address)
                elif not warned and time.monotonic() - since > PATIENCE_S:
                    cause = (
                        error.details() if isinstance(error, grpc.aio.AioRpcError) else "leaving"
                    )
                    log.warning("Cannot reach %s at %s: %s", self._name, address, cause)
                    warned = True
            if connection:
                since, warned = time.monotonic(), False
            await asyncio.sleep(SLOW_REDIAL_PAUSE_S if warned else REDIAL_PAUSE_S)
        del self._tasks[address]
