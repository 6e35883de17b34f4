"""Which of several gateways owns a machine."""

import asyncio
import logging

from cutwatch.runtime.catalog import GATEWAY
from cutwatch.runtime.dialing import Dial
from cutwatch.runtime.presence import Presence
from cutwatch.runtime.redialing import Connection, Redialer
from cutwatch.runtime.replicas import rendezvous_rank

log = logging.getLogger(__name__)


class Peers:
    """Every gateway ranks those that it can reach, so they agree without a leader or a store."""

    def __init__(self, presence: Presence, dial: Dial) -> None:
        self._presence, self.dial = presence, dial
        self._redialer = Redialer(GATEWAY, dial, self._follow)
        self.others: dict[str, str] = {}
        """Each one's id, by address."""

    def set_addresses(self, addresses: set[str], tasks: asyncio.TaskGroup) -> None:
        """They may include our own."""
        self._redialer.set_addresses(addresses, tasks)

    @property
    def is_member(self) -> bool:
        return self._presence.ready.is_set() and not self._presence.leaving.is_set()

    def owner_of(self, machine: str) -> str | None:
        """The address of another gateway, or None if the machine is ours."""
        members: dict[str | None, str] = {**self.others}  # type: ignore[dict-item]
        if not members:
            return None
        if self.is_member:
            members[None] = self._presence.process_id
        return max(members, key=lambda m: rendezvous_rank(machine, members[m]))

    async def _follow(self, connection: Connection) -> None:
        if connection.process_id == self._presence.process_id:
            return await connection.attendance.departure()
        log.info("Sharing machines with the gateway at %s", connection.address)
        self.others[connection.address] = connection.process_id
        try:
            await connection.attendance.departure()
        finally:
            del self.others[connection.address]
