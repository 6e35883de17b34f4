"""Which samples each service of a profile reads, and the jobs that carry them."""

import math
from collections.abc import Sequence

from cutwatch.client.packing import pack
from cutwatch.gateway.history import History
from cutwatch.runtime import limits
from cutwatch.runtime.bundles import Bundle, NetworkManifest, WearManifest
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.loaded import LoadedProfile
from cutwatch.runtime.profile import FlagRule, rule_channel
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.batch_pb2 import WindowJob
from cutwatch.v1.feature_extraction_pb2 import ExtractJob
from cutwatch.v1.segmentation_pb2 import SegmentJob, SegmentState
from cutwatch.v1.signal_pb2 import Context

NO_FLAG = pb.Reason(
    code=pb.REASON_CODE_NO_CUTTING_FLAG, text="the context has no cutting flag to segment by"
)


def _spelled_as_in_profile(layout: Layout, names: Sequence[str]) -> list[str]:
    return [group.channels[column].name for group, column in map(layout.place, names)]


class NetworkFeed:
    def __init__(self, bundle: Bundle[NetworkManifest], layout: Layout) -> None:
        inputs = bundle.manifest.inputs
        self.version = bundle.version
        self.channels = _spelled_as_in_profile(layout, inputs)
        self._windowing = windowing = bundle.manifest.windowing
        self._group = group = layout.place(inputs[0])[0]
        columns = [layout.place(name)[1] for name in inputs]
        adjacent = columns == list(range(columns[0], columns[-1] + 1))
        self._columns = slice(columns[0], columns[-1] + 1) if adjacent else columns
        self.first_hop = group.hop_of(windowing.window - 1)
        self.reach_hops = math.ceil((windowing.window + windowing.step) / group.samples_per_hop)

    def _first_sample(self, start: int, end: int) -> int:
        return self._windowing.of_hop(start, end).start * self._windowing.step

    def oldest_hop(self, hop: int) -> int:
        """The oldest hop that this one's windows reach into."""
        group = self._group
        return group.hop_of(self._first_sample(group.edge(hop), group.edge(hop + 1)))

    def faults(self, history: History, hop: int) -> list[pb.Reason]:
        if not history.has_faults:
            return []
        return history.faults(self.oldest_hop(hop), hop + 1, self.channels)

    def job(self, history: History, hops: range, machine: str) -> WindowJob:
        edges = list(map(self._group.edge, range(hops.start, hops.stop + 1)))
        first = self._first_sample(edges[0], edges[1])
        return WindowJob(
            bundle_version=self.version,
            first_index=first,
            samples=pack(history.samples(self._group, first, edges[-1])[:, self._columns]),
            hop_edges=edges,
            machine=machine,
        )


class SegmentationFeed:
    def __init__(self, profile: LoadedProfile) -> None:
        self._key = profile.signals_key
        self._by_flag = isinstance(profile.settings.segmentation, FlagRule)
        channel = rule_channel(profile.settings.segmentation)
        self._place = profile.layout.place(channel) if channel else None
        self._channels = _spelled_as_in_profile(profile.layout, [channel] if channel else [])
        self.reach_hops = math.ceil(1 / self._place[0].samples_per_hop) if self._place else 0

    def obstacles(self, history: History, hop: int, context: Context) -> list[pb.Reason]:
        if self._by_flag and not context.HasField("cutting"):
            return [NO_FLAG]
        if not history.has_faults:
            return []
        faults = history.faults(hop, hop + 1, self._channels)
        return [fault for fault in faults if fault.code != pb.REASON_CODE_SENSOR_CLIPPED]

    def job(
        self, history: History, hops: range, contexts: Sequence[Context], state: SegmentState
    ) -> SegmentJob:
        job = SegmentJob(signals_key=self._key, first_hop=hops.start)
        job.state.CopyFrom(state)
        for hop, context in zip(hops, contexts, strict=True):
            job.usable.append(not self.obstacles(history, hop, context))
            job.flags.append(context.cutting)
        if self._place:
            group, column = self._place
            rows = history.samples(group, group.start(hops.start), group.edge(hops.stop))
            job.samples = pack(rows[:, column])
        return job


class WearFeed:
    def __init__(self, bundle: Bundle[WearManifest], layout: Layout) -> None:
        self._manifest, self._layout = bundle.manifest, layout
        self.version = bundle.version
        self.channels = _spelled_as_in_profile(layout, bundle.manifest.inputs)
        self.min_hops = layout.hops(bundle.manifest.min_cut_s)

    def job(self, history: History, hops: range) -> ExtractJob:
        job = ExtractJob(
            feature_version=self._manifest.feature_version, frames=self._manifest.frames
        )
        for name, features in zip(self.channels, self._manifest.features, strict=True):
            group, column = self._layout.place(name)
            rows = history.samples(group, group.edge(hops.start), group.edge(hops.stop))
            samples = pack(rows[:, column])
            job.channels.add(rate_hz=group.rate_hz, samples=samples, features=features)
        return job


class Feeds:
    def __init__(self, profile: LoadedProfile) -> None:
        layout = profile.layout
        self.segmentation = SegmentationFeed(profile)
        self.quality = NetworkFeed(profile.quality, layout) if profile.quality else None
        self.anomaly = NetworkFeed(profile.anomaly, layout) if profile.anomaly else None
        self.wear = WearFeed(profile.wear, layout) if profile.wear else None
        networks = [feed for feed in (self.quality, self.anomaly) if feed]
        # Decisions begin once the longest window has filled.
        self.first_hop = max((feed.first_hop for feed in networks), default=0)
        networks += [
            NetworkFeed(b, layout) for kind, b in profile.shadows.items() if kind != "wear"
        ]
        self.reach_hops = max([self.segmentation.reach_hops, *(f.reach_hops for f in networks)])
        self.block_hops = block_hops(layout, profile.settings.block_s)


def block_hops(layout: Layout, block_s: float) -> int:
    return min(layout.hops(block_s), limits.MAX_BLOCK_BYTES // layout.hop_bytes)
