"""From data items, by whichever way they come, to the inputs that name them."""

from collections import defaultdict
from collections.abc import Iterable

from cutwatch.adapters.blocks import BlockInput, floats
from cutwatch.adapters.counter import skipped_between
from cutwatch.adapters.port import Port
from cutwatch.adapters.tags import TagInput
from cutwatch.adapters.timeline import DeviceClock
from cutwatch.recordings.formats.shdr_lines import UNAVAILABLE, time_of


class Items:
    def __init__(self, ports: Iterable[Port]) -> None:
        self._tags: dict[str, list[TagInput]] = defaultdict(list)
        self._series: dict[str, list[BlockInput]] = defaultdict(list)
        self._ends_s: dict[BlockInput, float | None] = {}
        self._clocks: dict[BlockInput, DeviceClock] = {}
        for port in ports:
            self._clocks |= dict.fromkeys(port.sources, DeviceClock())
            for tag in port.tags:
                self._tags[tag.settings.at].append(tag)
            for source in port.sources:
                self._series[source.settings.addresses[0]].append(source)
        self.names = {*self._tags, *self._series}

    def take(self, name: str, stamp: str, text: str, rate: str = "") -> None:
        """A time series is stamped with the time of its last sample."""
        if name not in self.names:
            return
        try:
            stamp_s = time_of(stamp).timestamp()
        except ValueError:  # an adapter may leave the time to the agent
            stamp_s = None
        is_known = text.strip().upper() != UNAVAILABLE
        for tag in self._tags.get(name, ()):
            tag.take(text if is_known else None, stamp_s)
        for source in self._series.get(name, ()):
            if not is_known:
                source.interrupt()
                continue
            with source.guarded():
                stated_hz, rows = floats(rate or 0).item(), floats(text.split())[:, None]
                earlier_s, self._ends_s[source] = self._ends_s.get(source), stamp_s
                skipped_s = 0
                if earlier_s and stamp_s and source.rate_hz:
                    skipped_s = skipped_between(stamp_s - earlier_s, len(rows) / source.rate_hz)
                dated = (self._clocks[source], stamp_s) if stamp_s else None
                source.take(rows, None, skipped_s, stated_hz, dated)

    def fail(self, name: str, text: str) -> None:
        for tag in self._tags.get(name, ()):
            tag.fail(text)
        for source in self._series.get(name, ()):
            source.trouble.set(f"{name}: {text}")
            source.interrupt()
