"""A live machine that a test drives piece by piece."""

import contextlib

import numpy as np

from cutwatch.client import Alarm, MachineWarning
from cutwatch.simulator.faults import Fault
from tests.support.signals import decisions, lathe_signal, read_until, reports

# Each has one cut, with idle signal around it.
GOOD_CUT, WORN_CUT = lathe_signal(4.5), lathe_signal(4.5, vb_mm=0.36)
BAD_CUT = lathe_signal(4.5, fault=Fault.CHATTER, fault_s=(1.5, 3.5))
IDLE = np.tile(GOOD_CUT[:400], (3, 1))[:1000]
CALM = np.tile(IDLE, (4, 1))


def alarms(outputs):
    return [output for output in outputs if isinstance(output, Alarm)]


def warnings(outputs):
    return [output for output in outputs if isinstance(output, MachineWarning)]


class Live:
    def __init__(self, stream):
        self.stream, self.outputs, self._sent = stream, [], 0

    def run(self, samples, cuts=0, **options):
        """Returns the last decision, once it and so many further cut reports have come."""
        expected = len(reports(self.outputs)) + cuts
        self.stream.send(samples, **options)
        self._sent += len(samples)
        self.outputs += read_until(self.stream, self._sent // 100 - 1)
        self.until(lambda: len(reports(self.outputs)) >= expected)
        self.outputs += self.stream.poll()
        return decisions(self.outputs)[-1]

    def until(self, condition):
        while not (result := condition()):
            self.outputs.append(self.stream.receive())
        return result

    @property
    def alarms(self):
        return alarms(self.outputs)

    @property
    def warnings(self):
        return warnings(self.outputs)


@contextlib.contextmanager
def live(client, machine):
    with client.stream(machine) as stream:
        yield Live(stream)
