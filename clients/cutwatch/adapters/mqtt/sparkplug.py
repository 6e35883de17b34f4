"""Sparkplug B: one connection to read, and one for each machine's results."""

from functools import partial

from cutwatch.adapters.mqtt import edge, host
from cutwatch.adapters.mqtt.settings import Sparkplug
from cutwatch.adapters.port import Link, Port


def links(settings: Sparkplug, ports: dict[str, Port]) -> list[Link]:
    made, readers = [], []
    for machine, wiring in settings.machines.items():
        port = ports[machine]
        if wiring.source:
            readers.append((wiring.source, port))
        else:
            port.link.clear()
        if wiring.outputs:
            made.append(
                Link(edge.Results(settings, wiring.outputs, port).run, [port], only_writes=True)
            )
    if readers:
        made.append(Link(partial(host.run, settings, readers), [port for _, port in readers]))
    return made
