"""Context, events and clock readings, held until the hop that they belong to."""

from dataclasses import dataclass, field

from cutwatch.gateway.errors import StreamError, check_label
from cutwatch.runtime import limits
from cutwatch.v1.signal_pb2 import Chunk, Context, MachineEvent


@dataclass(slots=True)
class Mark:
    context: Context | None = None
    origin_ns: int | None = None
    """The time of the stream's sample 0, by the latest reading of the machine's clock."""
    replaced_tools: set[str] = field(default_factory=set)
    remounted_sensors: set[str] = field(default_factory=set)

    def add_event(self, event: MachineEvent) -> None:
        if event.HasField("tool_replaced"):
            check_label("tool", event.tool_replaced.tool)
            self.replaced_tools.add(event.tool_replaced.tool)
        elif event.HasField("sensor_remounted"):
            check_label("channel name", event.sensor_remounted.channel)
            self.remounted_sensors.add(event.sensor_remounted.channel)
        if len(self.replaced_tools) + len(self.remounted_sensors) > limits.MAX_EVENTS:
            raise StreamError(f"One hop has over {limits.MAX_EVENTS} events.")


class Timeline:
    def __init__(self) -> None:
        self._marks: dict[int, Mark] = {}

    def add(self, hop: int, chunk: Chunk, origin_ns: int | None) -> None:
        if origin_ns is None and not chunk.events and not chunk.HasField("context"):
            return
        mark = self._marks.setdefault(hop, Mark())
        if origin_ns is not None:
            mark.origin_ns = origin_ns
        if chunk.HasField("context"):
            for name in ("program", "operation", "tool", "part"):
                check_label(name, getattr(chunk.context, name))
            mark.context = Context()  # a copy, which does not keep the chunk's samples alive
            mark.context.CopyFrom(chunk.context)
            mark.context.DiscardUnknownFields()
        for event in chunk.events:
            mark.add_event(event)

    def take(self, hop: int) -> Mark | None:
        return self._marks.pop(hop, None)

    def take_rest(self) -> list[tuple[Mark, int]]:
        return [(self._marks.pop(hop), hop) for hop in sorted(self._marks)]
