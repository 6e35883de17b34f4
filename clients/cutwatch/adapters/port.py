"""Where one connection meets one machine. It is all that a protocol sees of the core."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from cutwatch.adapters.blocks import BlockInput
from cutwatch.adapters.machine import Machine
from cutwatch.adapters.settings import Wiring
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.troubles import Trouble, WiringError, keep_trying

# Where nothing tells that a sender has died, its channels' values last only so long.
PUSHED_VALUES_LAST_S = 5
EXPIRY_LOOK_S = 0.25
NOT_YET = "not connected yet"


class Port:
    def __init__(self, connection: str, machine: Machine, wiring: Wiring, may_write: bool) -> None:
        self.connection, self.machine, self.may_write = connection, machine, may_write
        subject = f"{machine.name}: {connection}"
        self.link = Trouble(subject, NOT_YET)
        """Of the connection that it reads from."""
        self.output = Trouble(f"{subject}: writing")
        self.sources = [BlockInput(subject, blocks) for blocks in wiring.block_sources()]
        self.tags = [TagInput(subject, *tag) for tag in wiring.tags()]
        # A command comes after the values that it is about.
        self.tags.sort(key=lambda tag: tag.is_bit_command)
        self.is_writing = False
        self.sees_only_changes = False
        """A check has missed the values that were there before it."""
        self.is_served = False
        """A check cannot see its inputs, which clients would write to a server of ours."""
        for source in self.sources:
            machine.add_source(source)
        for tag in self.tags:
            machine.add_tag(tag, connection)
        if self.sources or any(tag.section != "commands" for tag in self.tags):
            machine.needed_links.append(self.link)

    def lose(self, text: str) -> None:
        self.link.set(text)
        for tag in self.tags:
            tag.forget()
        for source in self.sources:
            source.interrupt()
        self.machine.show_changes()

    async def changes(self) -> AsyncGenerator[None]:
        """At once, at each change of the results, and at each heartbeat. Never in a check."""
        if not self.may_write:
            return
        self.machine.watchers.add(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                self.is_writing = True
                yield
                self.is_writing = changed.is_set()
                await changed.wait()
        finally:
            self.machine.watchers.remove(changed)
            self.is_writing = False

    async def expire_channels(self) -> None:
        channels = [tag for tag in self.tags if tag.section == "channels"]
        while channels:
            await asyncio.sleep(EXPIRY_LOOK_S)
            for tag in channels:
                if tag.value is not None and time.monotonic() - tag.heard_s > PUSHED_VALUES_LAST_S:
                    tag.fail(f"no value has come for {PUSHED_VALUES_LAST_S} s")


@dataclass(frozen=True)
class Link:
    """One connection. It is run again whenever it raises."""

    run: Callable[[], Awaitable[None]]
    ports: Sequence[Port]
    only_writes: bool = False

    def fail(self, text: str) -> None:
        for port in self.ports:
            if self.only_writes:
                port.output.set(text)
            else:
                port.lose(text)


async def apart(trouble: Trouble, work: Callable[[], Awaitable[None]]) -> None:
    """So that one wrong address ends neither the connection nor the other machines' work."""
    await keep_trying(work, trouble.set, [WiringError])
