"""A data set with its profile. Recordings are read again when needed, so none stays in memory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cutwatch.common.settings import read_yaml, validated
from cutwatch.recordings.datasets import LABELS, Entry, find_entries, find_profile
from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.recording import Recording
from cutwatch.runtime import limits
from cutwatch.runtime.profile import Channel, Profile, Signals, rule_channel
from cutwatch.runtime.windows import Windowing
from cutwatch.training.job import Job, TrainingError, some_of, steps
from cutwatch.training.noise import Noise, learned, measure_noise
from cutwatch.training.scan import Scan

VIBRATION_NAME = re.compile("vib|acc|^[xyz]$", re.IGNORECASE)


class Reader:
    """Reads a data set's recordings. Its profile gives the rates and names that they lack."""

    def __init__(self, job: Job) -> None:
        path = job.profile or find_profile(job.data)
        self.stated = read_yaml(Profile, path) if path else Profile()
        self._rate_hz = job.rate_hz

    def read(self, entry: Entry) -> Recording:
        recording = entry.read(self._rate_hz).named_as([c.name for c in self.stated.channels])
        signals = [
            replace(signal, rate_hz=channel.rate_hz)
            if not signal.rate_hz and (channel := self.stated.channel(signal.name))
            else signal
            for signal in recording.signals
        ]
        return replace(recording, signals=signals)


@dataclass(frozen=True)
class Corpus:
    entries: list[Entry]
    profile: Profile
    reader: Reader
    fingerprints: list[str]
    noises: list[dict[str, Noise]]

    def read(self, index: int) -> Recording:
        return self.reader.read(self.entries[index])

    def scan(self, index: int) -> Scan:
        return Scan(self.read(index), self.profile)

    def having_learned(self, indexes: Iterable[int]) -> Self:
        """With each channel's kind and noise floor, from these recordings alone."""
        noises = [self.noises[index] for index in indexes]
        channels = [learned(c, [noise[c.name] for noise in noises]) for c in self.profile.channels]
        return replace(self, profile=self.profile.model_copy(update={"channels": channels}))

    def groups(self, column: str | None, indexes: Iterable[int]) -> list[str]:
        """What must stay on one side of a split. Copies of a recording always do."""
        first = {mark: i for i, mark in reversed(list(enumerate(self.fingerprints)))}
        originals = [self.entries[first[self.fingerprints[index]]] for index in indexes]
        return [entry.rows[0].text(column) if column else entry.name for entry in originals]

    def only(self, index: int) -> Self:
        """Small enough to hand to another process."""
        return replace(self, entries=[self.entries[index]], fingerprints=[], noises=[])

    def others(self, indexes: Iterable[int]) -> list[str]:
        rest = set(range(len(self.entries))) - set(indexes)
        return [self.entries[index].name for index in sorted(rest)]

    def named(self, asked: Sequence[str]) -> list[Channel]:
        """Channels that a user named."""
        for name in asked:
            if self.profile.channel(name) is None:
                names = ", ".join(channel.name for channel in self.profile.channels)
                raise TrainingError(f"There is no channel {name}; choose among {names}.")
        return list({c.name: c for name in asked if (c := self.profile.channel(name))}.values())

    def network_inputs(self, job: Job, usual: Sequence[Channel], windowing: Windowing) -> list[str]:
        """A network reads one rate: that of the channels named, or the fastest of the usual."""
        channels = self.named(job.channels) or usual
        rate_hz = max(channel.rate_hz for channel in channels)
        if slower := [channel.name for channel in channels if channel.rate_hz != rate_hz]:
            words = f"A network reads one rate, {rate_hz:g} Hz, and {some_of(slower)} has another"
            if job.channels:
                raise TrainingError(f"{words}; name channels of one rate.")
            job.note(f"{words}; it is left out.")
        if (windowing.window + windowing.step) / rate_hz > limits.MAX_WINDOW_S:
            raise TrainingError(
                f"A window and its step last over {limits.MAX_WINDOW_S} s at {rate_hz:g} Hz; "
                "lower --window or --step."
            )
        return [channel.name for channel in channels if channel.rate_hz == rate_hz]


def labelled_entries(job: Job) -> list[Entry]:
    if not job.data.exists():
        raise RecordingError(f"There is no folder {job.data}.")
    entries = find_entries(job.data, job.labels)
    if not any(entry.rows for entry in entries):
        raise TrainingError(f"{job.data} needs a {LABELS} or labels.xlsx, or good and bad folders.")
    return entries


def filled_in(job: Job, entries: Sequence[Entry], columns: Sequence[str]) -> list[Entry]:
    """The entries with a value in any of these columns. A blank means "not measured"."""
    kept = [entry for entry in entries if any(map(entry.cell, columns))]
    if not kept:
        row = next(entry.rows[0] for entry in entries if entry.rows)
        row.text(columns[0])  # says whether the column is absent or empty
    if blank := [entry.name for entry in entries if not any(map(entry.cell, columns))]:
        job.note(f"Left out, with no {' or '.join(columns)}: {some_of(blank)}.")
    return kept


def survey(job: Job, entries: Sequence[Entry]) -> Corpus:
    """Reads every recording once, so that one that does not fit is refused before any training."""
    reader = Reader(job)
    stated = reader.stated
    channels = stated.channels or channels_of(reader.read(entries[0]))
    profile = stated.model_copy(update={"channels": channels})
    needed = {name.casefold() for name in (*job.channels, rule_channel(stated.segmentation) or "")}
    fingerprints, noises = [], []
    for entry in steps(entries, "Reading"):
        recording = reader.read(entry).named_as([c.name for c in channels])
        if job.channels and not stated.channels:  # then the others need not be in every file
            kept = [c for c in channels if recording.signal(c.name) or c.name.casefold() in needed]
            channels = kept or channels
        simulated = profile.simulated or recording.simulated
        profile = profile.model_copy(update={"channels": channels, "simulated": simulated})
        scan = Scan(recording, profile)
        if not scan.hops:
            raise TrainingError(f"{entry.path} is shorter than a hop of {profile.hop_ms} ms.")
        if any(signal.source for signal in scan.recording.signals):
            job.note("Recordings with irregular timestamps are resampled; `inspect` says how.")
        fingerprints.append(recording.fingerprint())
        noises.append({track.channel.name: measure_noise(track) for track in scan.tracks})
    corpus = Corpus(list(entries), profile, reader, fingerprints, noises)
    originals = corpus.groups(None, range(len(entries)))
    if copies := [e.name for e, name in zip(entries, originals, strict=True) if e.name != name]:
        job.note(f"Copies of other recordings, and split with them: {some_of(copies)}.")
    return corpus


def channels_of(recording: Recording) -> list[Channel]:
    if not all(signal.rate_hz for signal in recording.signals):
        raise RecordingError(
            f"The rate of {recording.path} is unknown; give it with --rate or a rate_hz label."
        )
    content = [{"name": s.name, "rate_hz": s.rate_hz, "unit": s.unit} for s in recording.signals]
    return validated(Signals, {"channels": content}, recording.path).channels
