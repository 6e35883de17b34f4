"""The CPU time and memory of servers on this host."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

import psutil


class Usage:
    def __init__(self, pids: Mapping[str, int]) -> None:
        """Each named process is counted with all that it has started."""
        self._processes: dict[str, list[psutil.Process]] = {}
        for name, pid in pids.items():
            process = psutil.Process(pid)
            self._processes[name] = [process, *process.children(recursive=True)]

    def cpu_s(self) -> dict[str, float]:
        return dict(self._summed(lambda process: sum(process.cpu_times()[:2])))

    def memory_bytes(self) -> dict[str, int]:
        """PSS, in which a page that processes share is split among them."""
        summed = self._summed(lambda process: process.memory_full_info().pss)
        return {name: round(size) for name, size in summed}

    def _summed(self, measure: Callable[[psutil.Process], float]) -> Iterator[tuple[str, float]]:
        for name, processes in self._processes.items():
            with contextlib.suppress(psutil.NoSuchProcess):  # one that died shows in the decisions
                yield name, sum(map(measure, processes))
