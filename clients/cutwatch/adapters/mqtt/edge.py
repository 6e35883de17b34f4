"""Publishes as a Sparkplug B edge node, whose death the broker announces."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiomqtt

from cutwatch.adapters.messages import Mailbox, as_json
from cutwatch.adapters.mqtt import metrics
from cutwatch.adapters.mqtt.broker import connected, subscribe
from cutwatch.adapters.mqtt.settings import Broker, Node, Sparkplug
from cutwatch.adapters.numbers import FLAG, OUTPUTS
from cutwatch.adapters.port import Port
from cutwatch.adapters.settings import NamedTag
from cutwatch.adapters.troubles import WiringError

EVENTS = {"alarm": "events/alarm", "warning": "events/warning", "cut_report": "events/cut_report"}
GOODBYE_S = 0.5

Values = dict[str, Any]


class Edge:
    """A node's life: a birth, data, a birth again when asked, and a death."""

    def __init__(
        self, broker: Broker, node: Node, births: Callable[[], dict[str | None, Values]]
    ) -> None:
        """`births` gives every metric, by device. None is the node itself."""
        self._broker, self._node, self._births = broker, node, births
        self._birth_number, self._seq = -1, 0
        self._turn = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def living(self) -> AsyncIterator[None]:
        self._birth_number = (self._birth_number + 1) % metrics.SEQUENCE_WRAP
        death = (
            self._node.topic("NDEATH"),
            metrics.payload_of({metrics.BIRTH_NUMBER: self._birth_number}),
        )
        async with connected(self._broker, aiomqtt.Will(*death, qos=1)) as self._client:
            await subscribe(self._client, [self._node.topic("NCMD")])
            try:
                await self._be_born()
                yield
            finally:
                # After a proper goodbye, the broker would not send the will.
                with contextlib.suppress(aiomqtt.MqttError):
                    await self._client.publish(*death, qos=1, timeout=GOODBYE_S)

    async def _be_born(self) -> None:
        async with self._turn:
            births, self._seq = self._births(), 0
            own = {metrics.BIRTH_NUMBER: self._birth_number, metrics.REBIRTH: False}
            await self._send("NBIRTH", None, own | births.pop(None, {}))
            for device, values in births.items():
                await self._send("DBIRTH", device, values)

    async def publish(self, values: Values, device: str | None = None) -> None:
        async with self._turn:
            await self._send("DDATA" if device else "NDATA", device, values)

    async def _send(self, kind: str, device: str | None, values: Values) -> None:
        seq, self._seq = self._seq, (self._seq + 1) % metrics.SEQUENCE_WRAP
        await self._client.publish(self._node.topic(kind, device), metrics.payload_of(values, seq))

    async def commands(self) -> AsyncIterator[Values]:
        async for message in self._client.messages:
            if not message.retain:
                with contextlib.suppress(WiringError):
                    given = {
                        m.name: metrics.value_of(m) for m in metrics.parsed(message.payload).metrics
                    }
                    if given.get(metrics.REBIRTH) is True:
                        await self._be_born()
                    yield given


class Results:
    def __init__(self, settings: Sparkplug, node: Node, port: Port) -> None:
        self._settings, self._port = settings, port
        self._edge = Edge(settings, node, self._births)
        self._mailbox = Mailbox(port, "none")
        self._accepted = {t.name: t for t in port.tags if not isinstance(t.settings, NamedTag)}
        self._shown: Values = {}

    def _numbers(self) -> Values:
        numbers = self._port.machine.numbers(self._settings.show_unarmed)
        return {
            name: bool(value) if OUTPUTS[name] == FLAG else value for name, value in numbers.items()
        }

    def _births(self) -> dict[str | None, Values]:
        self._shown = self._numbers()
        commands = {name: "" if name == "replaced_tool" else False for name in self._accepted}
        return {None: self._shown | dict.fromkeys(EVENTS.values(), "") | commands}

    async def run(self) -> None:
        if not self._port.may_write:
            async with connected(self._settings):
                return
        async with self._edge.living(), asyncio.TaskGroup() as tasks:
            self._port.output.clear()
            tasks.create_task(self._publish())
            async for given in self._edge.commands():
                for name in filter(given.__contains__, self._accepted):
                    self._accepted[name].pulse(given[name])

    async def _publish(self) -> None:
        async with contextlib.aclosing(self._port.changes()) as changes:
            async for _ in changes:
                earlier, self._shown = self._shown, self._numbers()
                if changed := {n: value for n, value in self._shown.items() if value != earlier[n]}:
                    await self._edge.publish(changed)
                for output in self._mailbox.due():
                    event = getattr(output, kind := output.WhichOneof("kind") or "")
                    if event.armed or self._settings.show_unarmed:
                        await self._edge.publish({EVENTS[kind]: as_json(event)})
                    self._mailbox.sent([output])
