from collections.abc import Iterator, Sequence

import numpy as np

from cutwatch.client.packing import unpack
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.profile import AlwaysRule, EnergyRule, FlagRule, Rule, Signals, SpindleRule
from cutwatch.runtime.servicer import Servicer
from cutwatch.segmentation import rules
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.segmentation_pb2 import SegmentJob, SegmentResult, SegmentState

Evidence = tuple[bool, bool] | None
"""Whether a hop could start a cut, and whether it could keep one going. None if unknown."""


def segment(rule: Rule, layout: Layout, job: SegmentJob) -> SegmentResult:
    result = SegmentResult(state=job.state)
    min_cut_hops = layout.hops(rule.min_cut_s) if isinstance(rule, SpindleRule | EnergyRule) else 1
    min_pause_hops = layout.hops(rule.min_pause_s) if isinstance(rule, EnergyRule) else 1
    result.phases.extend(
        [
            rules.advance(result.state, *evidence, min_cut_hops, min_pause_hops)
            if evidence
            else pb.PHASE_UNSPECIFIED
            for evidence in _evidence(rule, layout, job, result.state)
        ]
    )
    return result


def _evidence(
    rule: Rule, layout: Layout, job: SegmentJob, state: SegmentState
) -> Iterator[Evidence]:
    usable = job.usable
    if isinstance(rule, AlwaysRule):
        yield from [(True, True)] * len(usable)
        return
    if isinstance(rule, FlagRule):
        for known, flag in zip(usable, job.flags, strict=True):
            yield (flag, flag) if known else None
        return
    group, _ = layout.place(rule.channel)
    samples = unpack(job.samples, 1)[:, 0]
    starts = group.starts(job.first_hop, job.first_hop + len(usable))
    if isinstance(rule, EnergyRule):
        for known, begins, keeps in zip(usable, *rules.energy(rule, samples, starts), strict=True):
            yield (begins, keeps) if known else None
        return
    # A slow channel steps once a sample, so a shorter span would see a ramp as plateaus.
    span = layout.hops(max(rule.smoothing_s, 1 / group.rate_hz))
    for known, level in zip(usable, rules.hop_means(samples, starts).tolist(), strict=True):
        if not known:
            yield None
            continue
        levels = [*(state.levels or [level] * 2 * span), level][-2 * span :]
        state.levels[:] = levels
        flat = rules.on_plateau(rule, levels, span * layout.hop_s)
        yield flat, flat


class SegmentationServicer(Servicer[tuple[Rule, Layout]]):
    def load(self, supply: Signals) -> tuple[Rule, Layout]:
        return supply.segmentation, Layout(supply.channels, supply.hop_ms)

    @np.errstate(all="ignore")  # unusable hops hold NaN
    def handle(self, jobs: Sequence[SegmentJob]) -> list[SegmentResult]:
        return [segment(*self.loaded[job.signals_key], job) for job in jobs]


SERVICER = SegmentationServicer
