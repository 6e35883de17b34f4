"""Context, events and clock readings, held until the hop that they belong to."""

from dataclasses import dataclass, field

from cutwatch.gateway.errors import StreamError, check_label
from cutwatch.runtime import limits
from cutwatch.v1.signal_pb2 import Chunk, Context


@dataclass(slots=True)
class Mark:
    context: Context | None = None
    origin_ns: int | None = None
    """The time of the stream's sample 0, by the latest reading of the machine's clock."""
    replaced_tools: set[str] = field(default_factory=set)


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
            if event.HasField("tool_replaced"):
                check_label("tool", event.tool_replaced.tool)
                mark.replaced_tools.add(event.tool_replaced.tool)
        if len(mark.replaced_tools) > limits.MAX_TOOLS:
            raise StreamError(f"One hop replaces over {limits.MAX_TOOLS} tools.")

    def take(self, hop: int) -> Mark | None:
        return self._marks.pop(hop, None)

    def take_rest(self) -> list[Mark]:
        return [self._marks.pop(hop) for hop in sorted(self._marks)]
