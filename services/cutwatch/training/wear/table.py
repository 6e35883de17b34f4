"""The features of every measured cut, as the services would compute them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from cutwatch.feature_extraction.features import NAMES, extract_frames
from cutwatch.feature_extraction.spectrum import MIN_SAMPLES
from cutwatch.gateway.feeds import block_hops
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.profile import Channel
from cutwatch.tool_wear_classifier.classes import Array
from cutwatch.training.corpus import Corpus
from cutwatch.training.job import Job, TrainingError, some_of
from cutwatch.training.wear.labels import Measured
from cutwatch.training.wear.workers import spread

FRAMES = 100
MIN_FRAMES = 10
# A cut half as long as the shortest in training is still judged.
LEAST_SAMPLES = 2 * (MIN_SAMPLES + 1)
# A model that reads a sensor which fails more often than this would too often have no verdict.
MAX_FAULTY_SHARE = 0.05

Wanted = dict[str, list[str]]
"""Names of features, by channel."""


@dataclass(frozen=True)
class Features:
    wanted: Wanted
    frames: int
    values: Array
    """A row for each cut. NaN where a sensor had a fault."""


@dataclass(frozen=True)
class Table:
    vb_mm: Array
    groups: np.ndarray
    whole: Features
    framed: Features
    """For the LSTM. It has no channel where that is not tried."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        whole, framed = (replace(f, values=f.values[rows]) for f in (self.whole, self.framed))
        return type(self)(self.vb_mm[rows], self.groups[rows], whole, framed)

    @property
    def sound(self) -> np.ndarray:
        return np.asarray(np.isfinite(np.c_[self.whole.values, self.framed.values]).all(axis=1))


def judged_hops(corpus: Corpus, cut: Measured) -> range:
    """Wear is judged from a cut's last block."""
    layout = Layout(corpus.profile.channels, corpus.profile.hop_ms)
    return cut.one.cut[-block_hops(layout, corpus.profile.block_s) :]


def shortest_s(corpus: Corpus, cuts: Sequence[Measured]) -> float:
    return min(len(judged_hops(corpus, cut)) for cut in cuts) * corpus.profile.hop_ms / 1000


def build_table(
    job: Job, corpus: Corpus, cuts: Sequence[Measured], groups: Sequence[str], with_frames: bool
) -> Table:
    seconds = shortest_s(corpus, cuts)
    wanted = _wanted(job, corpus, seconds)
    room = {c.name: int(seconds * c.rate_hz / LEAST_SAMPLES) for c in corpus.named(list(wanted))}
    frames = min(FRAMES, max(room.values()))
    with_frames &= frames >= MIN_FRAMES
    framed = {name: wanted[name] for name in wanted if with_frames and room[name] >= frames}
    tasks = [
        (corpus.only(index), [judged_hops(corpus, cut) for cut in own], wanted, framed, frames)
        for index, own in groupby(cuts, lambda cut: cut.one.recording)
    ]
    rows = [row for own in spread(_extract, tasks, "Extracting features") for row in own]
    if not job.features and not job.channels:
        names = [corpus.entries[cut.one.recording].name for cut in cuts]
        wanted = _without_failing(job, wanted, [row[0] for row in rows], names)

    def features(side: int, channels: Wanted, frames: int) -> Features:
        kept = {name: names for name, names in channels.items() if name in wanted}
        values = [np.concatenate([[], *(row[side][name] for name in kept)]) for row in rows]
        return Features(kept, frames, np.array(values))

    vb_mm = np.array([cut.vb_mm for cut in cuts])
    return Table(vb_mm, np.array(groups), features(0, wanted, 1), features(1, framed, frames))


def _wanted(job: Job, corpus: Corpus, seconds: float) -> Wanted:
    wanted: Wanted = {}
    for feature in job.features:
        channel, _, name = feature.rpartition(".")
        if name not in NAMES:
            raise TrainingError(f"--feature {feature} must be CHANNEL.NAME, with one of {NAMES}.")
        names = wanted.setdefault(corpus.named([channel])[0].name, [])
        names += [name] * (name not in names)
    named = corpus.named(list(wanted) or job.channels)
    channels: list[Channel] = named or corpus.profile.channels
    slow = [channel.name for channel in channels if seconds * channel.rate_hz < LEAST_SAMPLES]
    words = f"The shortest cut, of {seconds:g} s, has under {LEAST_SAMPLES} samples of"
    if slow and (named or len(slow) == len(channels)):
        raise TrainingError(f"{words} {some_of(slow)}; check the segmentation and the rate.")
    if slow:
        job.note(f"{words} {some_of(slow)}, which is left out.")
    return wanted or {c.name: list(NAMES) for c in channels if c.name not in slow}


def _extract(
    corpus: Corpus, spans: Sequence[range], wanted: Wanted, framed: Wanted, frames: int
) -> list[tuple[dict[str, Array], dict[str, Array]]]:
    scan = corpus.scan(0)

    def of(span: range, channels: Wanted, frames: int) -> dict[str, Array]:
        values = {}
        for name, names in channels.items():
            track = scan.track(name)
            values[name] = np.full(frames * len(names), np.nan)
            if not track.faults[span.start : span.stop].any():
                samples, rate_hz = track.of_hops(span), track.channel.rate_hz
                values[name][:] = extract_frames(samples, rate_hz, names, frames)
        return values

    return [(of(span, wanted, 1), of(span, framed, frames)) for span in spans]


def _without_failing(
    job: Job, wanted: Wanted, rows: Sequence[Mapping[str, Array]], names: Sequence[str]
) -> Wanted:
    kept = {}
    for channel, features in wanted.items():
        faulty = [n for n, row in zip(names, rows, strict=True) if np.isnan(row[channel]).any()]
        if len(faulty) <= MAX_FAULTY_SHARE * len(rows):
            kept[channel] = features
        if faulty:
            job.note(
                f"{channel} has a sensor fault in {len(faulty)} of {len(rows)} cuts "
                f"({some_of(faulty)}), so {'those are' if channel in kept else 'it is'} left out."
            )
    if not kept:
        raise TrainingError("Every channel has sensor faults in too many cuts.")
    return kept
