"""What the commands that call a gateway share."""

from collections.abc import Callable, Sequence

from cutwatch.client import AsyncClient
from cutwatch.recordings.recording import Recording
from cutwatch.v1.gateway_pb2 import Machine


async def fitter_for(client: AsyncClient, machine: str) -> Callable[[Recording], Recording]:
    """What fits a recording to the channels that the gateway expects of a machine."""
    async with client.stream(machine, replay=True) as probe:
        names = [channel.name for channel in probe.channels]
    return lambda recording: recording.named_as(names).fitted(probe.channels)


def fitting_machines(machines: Sequence[Machine], recording: Recording) -> list[Machine]:
    """Those whose channels the recording has."""
    names_of = ((m, [channel.name for channel in m.channels]) for m in machines)
    return [m for m, names in names_of if all(map(recording.named_as(names).signal, names))]
