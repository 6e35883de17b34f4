"""Turns a live machine's samples and decisions into a data set, with a recording for each cut."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from cutwatch.client.packing import Samples, unpack
from cutwatch.client.sheets import MEASUREMENTS, csv_line
from cutwatch.recordings.datasets import LABELS, PROFILE
from cutwatch.recordings.formats.hdf5 import Writer
from cutwatch.recordings.recording import Piece
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.profile import AlwaysRule, Channel, EnergyRule, Signals, SpindleRule
from cutwatch.runtime.trained import as_yaml, profile_content
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.gateway_pb2 import HopSamples, SubscribeResponse

# Of idle signal around a cut, so that the rule finds it again and the noise floor can be learned.
MARGIN_S = 1
FACTS = ["file", "machine", "time", "program", "operation", "part", "tool", "seconds", "note"]
TO_FILL_IN = ["label", *MEASUREMENTS]


def as_sent(calibrated: Samples, channel: Channel) -> Samples:
    """A profile's calibration is applied to recordings too."""
    return (calibrated - np.float32(channel.offset)) / np.float32(channel.gain)


def write_profile(folder: Path, signals: Signals) -> None:
    content = profile_content(signals)
    if signals.segmentation == AlwaysRule():
        del content["segmentation"]  # so that `train` may find a rule
    (folder / PROFILE).write_text(as_yaml(content), encoding="utf-8")


@dataclass
class OpenCut:
    cut_id: str
    writer: Writer
    row: dict[str, str]
    hops: int = 0
    idle_hops: int = 0
    notes: set[str] = field(default_factory=set)


class Recorder:
    def __init__(
        self,
        folder: Path,
        signals: Signals,
        most: int | None,
        on_saved: Callable[[dict[str, str]], None],
    ) -> None:
        self._folder, self._signals, self._most, self._on_saved = folder, signals, most, on_saved
        self._layout = layout = Layout(signals.channels, signals.hop_ms)
        rule = signals.segmentation
        self._margin = lead = 0
        if isinstance(rule, SpindleRule | EnergyRule):
            self._margin, lead = layout.hops(MARGIN_S), layout.hops(rule.min_cut_s)
        # With no rule the stream is one endless cut, which is saved in blocks.
        self._endless = rule == AlwaysRule()
        self._before: deque[Piece] = deque(maxlen=self._margin + lead)
        self._waiting: deque[tuple[HopSamples, Piece]] = deque()
        self._newest = ("", 0)
        self._last: pb.Decision | None = None
        self._cut: OpenCut | None = None
        self._edges: Counter[str] = Counter()
        self._started = datetime.now(UTC)
        self.saved = 0
        (folder / "cuts").mkdir(parents=True)
        write_profile(folder, signals)
        self._write_row([*FACTS, *TO_FILL_IN])

    @property
    def is_full(self) -> bool:
        return self.saved == self._most

    def add(self, response: SubscribeResponse) -> None:
        if response.HasField("samples"):
            self._add_samples(response.samples)
        for output in response.outputs:
            if output.HasField("decision"):
                self._add_decision(output.decision)

    def _add_samples(self, samples: HopSamples) -> None:
        piece = {
            channel.name: as_sent(values, channel)
            for group, block in zip(self._layout.groups, samples.blocks, strict=True)
            for channel, values in zip(
                group.channels, unpack(block.samples, block.channel_count).T, strict=True
            )
        }
        if samples.stream_id != self._newest[0] or samples.hop > self._newest[1]:  # else resent
            self._newest = (samples.stream_id, samples.hop)
            self._waiting.append((samples, piece))

    def _add_decision(self, decision: pb.Decision) -> None:
        last, self._last = self._last, decision
        same_stream = last is not None and last.stream_id == decision.stream_id
        if last and same_stream and decision.hop <= last.hop:  # sent again after a break
            self._last = last
            return
        if not (last and same_stream and decision.hop == last.hop + 1):
            self.close()
            self._before.clear()
            last = None
        piece = None
        while self._waiting and piece is None:
            samples, its_piece = self._waiting.popleft()
            self._edges.update(name or decision.context.tool for name in samples.replaced_tools)
            if (samples.stream_id, samples.hop) == (decision.stream_id, decision.hop):
                piece = its_piece
        if piece is None:  # its samples went out before the subscription began
            self._last = None
        else:
            self._add_hop(decision, piece, start_seen=last is not None or decision.hop == 0)

    def _add_hop(self, decision: pb.Decision, piece: Piece, start_seen: bool) -> None:
        cut, cutting = self._cut, bool(decision.cut_id)
        if cut and decision.cut_id != cut.cut_id:
            cut.idle_hops += 1
            if cutting or decision.phase == pb.PHASE_ENTERING or cut.idle_hops > self._margin:
                self.close()
        elif cut and self._endless and cut.hops >= self._layout.hops(self._signals.block_s):
            self.close()
        if cutting and self._cut is None and not self.is_full:
            self._open(decision, start_seen)
        if self._cut:
            self._append(self._cut, piece)
        if not cutting:
            self._before.append(piece)

    def _open(self, decision: pb.Decision, start_seen: bool) -> None:
        name, context = f"cuts/{self.saved + 1:05}.h5", decision.context
        edge = self._edges[context.tool] + 1
        row = {
            "file": name,
            "machine": decision.machine,
            "time": datetime.fromtimestamp(decision.time_ns / 1e9, UTC).isoformat(" ", "seconds"),
            "program": context.program,
            "operation": context.operation,
            "part": context.part,
            "tool": f"{context.tool or 'tool'} edge {edge} of {self._started:%Y-%m-%d %H:%M}",
        }
        writer = Writer(self._folder / name, self._signals.channels, self._signals.simulated)
        self._cut = OpenCut(decision.cut_id, writer, row)
        if not start_seen and not self._endless:
            self._cut.notes.add("start not seen")
        while self._before:
            self._append(self._cut, self._before.popleft())

    @staticmethod
    def _append(cut: OpenCut, piece: Piece) -> None:
        cut.writer.append(piece)
        cut.hops += 1
        if any(np.isnan(values).any() for values in piece.values()):
            cut.notes.add("samples missing")

    def close(self) -> None:
        """Saves the open cut, whether it has ended or not."""
        cut, self._cut = self._cut, None
        if cut is None:
            return
        cut.writer.close()
        if not cut.idle_hops and not self._endless:
            cut.notes.add("end not seen")
        seconds, note = f"{cut.hops * self._layout.hop_s:g}", "; ".join(sorted(cut.notes))
        row = cut.row | {"seconds": seconds, "note": note}
        self._write_row([*(row[name] for name in FACTS), *([""] * len(TO_FILL_IN))])
        self.saved += 1
        self._on_saved(row)

    def _write_row(self, cells: list[str]) -> None:
        with (self._folder / LABELS).open("a", encoding="utf-8-sig", newline="") as file:
            file.write(csv_line(cells))
