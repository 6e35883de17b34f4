"""Tells gateways that a process is ready for work, and when it starts to leave."""

import asyncio
import uuid
from typing import Any

import grpc

from cutwatch.runtime.dialing import read_from, start_call
from cutwatch.v1 import presence_pb2 as pb

ATTEND = pb.DESCRIPTOR.services_by_name["PresenceService"].methods[0]


class Presence:
    """This process's side."""

    def __init__(self) -> None:
        self.process_id = uuid.uuid4().hex
        self.ready, self.leaving = asyncio.Event(), asyncio.Event()

    async def attend(self, _: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
        await self.ready.wait()
        if not self.leaving.is_set():
            await context.write(pb.AttendResponse(process_id=self.process_id))
            await self.leaving.wait()


class Attendance:
    """A gateway's view of another process."""

    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._call = start_call(channel, ATTEND, pb.AttendRequest())

    async def arrival(self) -> str:
        """Its id, once it is ready. Raises one of `BREAKS` if it is not there."""
        return str((await read_from(self._call)).process_id)

    async def departure(self) -> None:
        """Returns when it starts to leave, and raises one of `BREAKS` if it is lost."""
        await self._call.read()
