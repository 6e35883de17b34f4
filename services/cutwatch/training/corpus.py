"""A data set in memory, as the services would see it: calibrated, checked and segmented."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from cutwatch.client.packing import Samples
from cutwatch.recordings.datasets import PROFILE, Entry
from cutwatch.recordings.recording import Recording, RecordingError
from cutwatch.runtime.layout import Layout
from cutwatch.runtime.plant import plant_for
from cutwatch.runtime.profile import Channel, FlagRule, Profile, Signals
from cutwatch.runtime.settings import read_yaml, validated
from cutwatch.runtime.windows import Windowing
from cutwatch.signal_ingest.sensors import Sensors
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.offline import OfflineJudge
from cutwatch.v1 import decision_pb2 as pb

# A channel that repeats its value more often than this is a held one.
HELD_SHARE = 0.5
QUIET_QUANTILE = 0.02


@dataclass(frozen=True)
class Example:
    entry: Entry
    recording: Recording
    samples: Samples
    """Calibrated, in the order of the corpus's channels."""
    cuts: list[range]
    """In hops."""
    faults: list[tuple[int, str, pb.ReasonCode.ValueType]]
    """Hop, channel and kind."""


@dataclass(frozen=True)
class Corpus:
    signals: Signals
    layout: Layout
    examples: list[Example]

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.signals.channels]

    def inputs(self, asked: Sequence[str]) -> list[str]:
        """Channels that a user named, as the data spells them."""
        found = []
        for name in asked:
            if (channel := self.signals.channel(name)) is None:
                raise TrainingError(f"There is no channel {name}; choose among {self.names}.")
            found.append(channel.name)
        return list(dict.fromkeys(found))

    def windows(
        self,
        example: Example,
        inputs: Sequence[str],
        windowing: Windowing,
        tolerated: Collection[int] = (),
    ) -> tuple[Samples, np.ndarray]:
        """All of a recording's windows, and the numbers of those that no sensor fault touches."""
        group = self.layout.fastest
        samples = example.samples[:, [self.names.index(name) for name in inputs]]
        samples = samples[: group.edge(group.hop_of(len(samples)))]
        faulty = np.zeros(len(samples), bool)
        for hop, channel, code in example.faults:
            if channel in inputs and code not in tolerated:
                faulty[group.edge(hop) : group.edge(hop + 1)] = True
        before = np.concatenate([[0], np.cumsum(faulty)])
        starts = np.arange(windowing.count(len(samples))) * windowing.step
        sound = np.flatnonzero(before[starts + windowing.window] == before[starts])
        return windowing.cut(samples, 0, range(len(starts))), sound


def load_corpus(job: Job, entries: Sequence[Entry], learn_from: Sequence[int]) -> Corpus:
    """What is learned about the channels comes from the entries at `learn_from` alone."""
    recordings = [entry.read(job.rate_hz) for entry in job.steps(entries, "Reading")]
    profile = _stated_profile(job, recordings)
    layout = Layout(profile.channels, profile.hop_ms)
    sensors = Sensors(layout.fastest)
    arrays = [
        sensors.calibrate(recording.samples_for(profile.channels)) for recording in recordings
    ]
    hop_samples = max(2, round(layout.fastest.samples_per_hop))
    channels = [
        _learned(channel, [arrays[i][:, column] for i in learn_from], hop_samples)
        for column, channel in enumerate(profile.channels)
    ]
    profile = profile.model_copy(update={"channels": channels})
    judge = OfflineJudge(plant_for([], profile))
    examples = []
    for index in job.steps(range(len(entries)), "Finding cuts and faults"):
        outputs = judge.judge(recordings[index])
        cuts = [range(cut.start_hop, cut.end_hop) for cut in outputs.cuts]
        faults = [
            (d.hop, r.channel, r.code) for d in outputs.decisions for r in d.reasons if r.channel
        ]
        examples.append(Example(entries[index], recordings[index], arrays[index], cuts, faults))
    signals = Signals(**{name: getattr(profile, name) for name in Signals.model_fields})
    return Corpus(signals, layout, examples)


def _stated_profile(job: Job, recordings: Sequence[Recording]) -> Profile:
    path = job.profile or job.data / PROFILE
    profile = read_yaml(Profile, path) if job.profile or path.exists() else Profile()
    if isinstance(profile.segmentation, FlagRule):
        raise TrainingError(f"{path}: recordings hold no cutting flag; train with another rule.")
    channels = profile.channels
    if not channels:
        if unknown := [recording for recording in recordings if recording.rate_hz is None]:
            raise RecordingError(
                f"The rate of {unknown[0].path} is unknown; give a rate_hz column, or --rate."
            )
        first = recordings[0]
        content = [{"name": name, "rate_hz": first.rate_hz} for name in first.channels]
        channels = validated(Signals, {"channels": content}, first.path).channels
    simulated = profile.simulated or any(recording.simulated for recording in recordings)
    return profile.model_copy(update={"channels": channels, "simulated": simulated, "accept": {}})


def _learned(channel: Channel, columns: Sequence[Samples], hop_samples: int) -> Channel:
    """Medians over the recordings, so that a few with a dead sensor teach nothing."""
    repeats, floors = [], []
    for column in columns:
        hops = column[: len(column) // hop_samples * hop_samples].reshape(-1, hop_samples)
        hops = hops[np.isfinite(hops).all(axis=1)].astype(np.float64)
        if len(hops):
            repeats.append(np.mean(np.diff(hops) == 0))
            floors.append(np.quantile(hops.std(axis=1), QUIET_QUANTILE))
    if not floors:
        raise TrainingError(f"Channel {channel.name} has no whole hop of numbers in any recording.")
    learned = {
        "kind": "held" if np.median(repeats) > HELD_SHARE else "waveform",
        "noise_floor": float(f"{np.median(floors):.3g}"),
    }
    return channel.model_copy(
        update={key: value for key, value in learned.items() if key not in channel.model_fields_set}
    )
