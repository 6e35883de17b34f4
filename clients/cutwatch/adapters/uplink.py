"""One machine's calls to the gateway."""

import contextlib
import time

import grpc

from cutwatch.adapters.handshakes import Order
from cutwatch.adapters.machine import Machine
from cutwatch.adapters.timeline import Settling, Timeline
from cutwatch.adapters.troubles import LinkError, Trouble, WiringError, keep_trying
from cutwatch.client import (
    Alarm,
    AsyncClient,
    AsyncStream,
    CutReport,
    Decision,
    Output,
    RefusedError,
    UnreachableError,
)
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.gateway_pb2 import SubscribeResponse

MISTAKES = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.PERMISSION_DENIED)


class Uplink:
    def __init__(self, machine: Machine, client: AsyncClient, buffer_bytes: int) -> None:
        self.machine, self._client, self._buffer_bytes = machine, client, buffer_bytes
        self._stream: AsyncStream | None = None
        self._was_fenced = self._has_worked = False
        self._orders = Trouble(f"{machine.name}: a command")
        self.is_mistaken = False
        """It has never worked, and waiting will not help."""

    async def run(self) -> None:
        await keep_trying(self._attempt, self.machine.gateway.set)

    async def _attempt(self) -> None:
        try:
            state = await self._client.state(self.machine.name)
            # Taking the machine back would start a fight that neither side could judge in.
            if self._was_fenced and not state.stale:
                raise LinkError("another client is sending for this machine")
            self.machine.verdict.keep_only(list(state.alarms))
            self.machine.verdict.latest.armed = state.arming.armed
            await (self._send() if self.machine.has_signal else self._follow())
        except (RefusedError, WiringError) as error:
            code = getattr(error, "code", MISTAKES[0])
            self._was_fenced |= code == grpc.StatusCode.ABORTED
            self.is_mistaken = code in MISTAKES and not self._has_worked
            raise

    async def _send(self) -> None:
        machine = self.machine
        async with self._client.stream(machine.name, buffer_bytes=self._buffer_bytes) as stream:
            timeline = machine.attach(stream).timeline
            self._stream, self._has_worked, self.is_mistaken = stream, True, False
            self._was_fenced = False
            try:
                async for output in stream.outputs():
                    ended_s = timeline.end_of(output.hop) if isinstance(output, Decision) else 0
                    machine.hear(_wrapped(output), ended_s, stream.hop_s)
            finally:
                self._stream = None
                machine.detach()

    def finish(self) -> bool:
        """True if there is a stream, which then ends once its samples are judged."""
        if stream := self._stream:
            self.machine.send_due()
            self.machine.detach()
            stream.finish()
        return stream is not None

    async def _follow(self) -> None:
        machine, ages = self.machine, _Ages()
        async with contextlib.aclosing(self._client.follow(machine.name)) as responses:
            await anext(responses)
            machine.gateway.clear()
            self._has_worked, self.is_mistaken = True, False
            machine.verdict.keep_only(list((await self._client.state(machine.name)).alarms))
            response: SubscribeResponse
            async for response in responses:
                for output in response.outputs:
                    times_s = ages.of(output.decision) if output.HasField("decision") else ()
                    machine.hear(output, *times_s)
        raise LinkError("the subscription has ended")

    async def pass_orders(self) -> None:
        """They wait for a gateway that is away."""
        handshakes = self.machine.handshakes
        while await handshakes.has_orders.wait():
            handshakes.has_orders.clear()
            while handshakes.orders:
                await keep_trying(self._pass_first, self._orders.set, [UnreachableError])
                self.machine.show_changes()

    async def _pass_first(self) -> None:
        machine = self.machine
        order: Order = machine.handshakes.orders[0]
        try:
            if not order.alarm_id:
                await self._client.tool_replaced(machine.name, order.user, order.tool)
            elif alarm := machine.verdict.open.get(order.alarm_id):
                machine.verdict.take_alarm(await self._client.acknowledge(alarm, order.user))
        except RefusedError as error:
            self._orders.set(str(error))
            if error.code == grpc.StatusCode.NOT_FOUND:  # else nothing could ever clear its bit
                machine.verdict.open.pop(order.alarm_id, None)
        else:
            self._orders.clear()
        machine.handshakes.finish(order, is_done=not self._orders)


class _Ages:
    """How old another client's decisions are, by how they keep pace with our clock."""

    def __init__(self) -> None:
        self._stream_id, self._position_s = "", 0.0
        self._timeline, self._settling = Timeline(0, 0), Settling()

    def of(self, decision: pb.Decision) -> tuple[float, float]:
        """When its hop ended, and how long that is."""
        now_s, span = time.monotonic(), decision.samples[0]
        position_s, timeline = span.end / span.rate_hz, self._timeline
        lag_s = now_s - timeline.origin_s - position_s
        if decision.stream_id != self._stream_id or self._settling.stays_behind(lag_s, now_s):
            timeline.origin_s += lag_s
        else:
            timeline.follow(lag_s, max(0, position_s - self._position_s))
        self._stream_id, self._position_s = decision.stream_id, position_s
        return min(now_s, timeline.origin_s + position_s), position_s / (decision.hop + 1)


def _wrapped(output: Output) -> pb.Output:
    if isinstance(output, Decision):
        return pb.Output(decision=output.message)
    if isinstance(output, CutReport):
        return pb.Output(cut_report=output.message)
    is_alarm = isinstance(output, Alarm)
    return pb.Output(alarm=output.message) if is_alarm else pb.Output(warning=output.message)
