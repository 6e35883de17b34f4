import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from cutwatch.client.errors import CutwatchError
from cutwatch.client.packing import Samples

# A rate worked out from a time column is this close to the one that the instrument was set to.
RATE_TOLERANCE = 1e-3


class Wanted(Protocol):
    """A channel of a profile."""

    @property
    def name(self) -> str: ...

    @property
    def rate_hz(self) -> float: ...


class RecordingError(CutwatchError):
    """A recording or a data set cannot be used."""


@dataclass(frozen=True)
class Recording:
    path: Path
    channels: dict[str, Samples]
    """By name, all of one length. A missing sample is NaN."""
    rate_hz: float | None = None
    simulated: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.channels.values())))

    def has(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.channels)

    def samples_for(self, channels: Sequence[Wanted]) -> Samples:
        """Shape (samples, channels). A recording that states no rate is taken to have theirs."""
        names = [channel.name for channel in channels]
        if missing := [name for name in names if not self.has(name)]:
            raise RecordingError(
                f"{self.path} has no numeric channel named {', '.join(missing)}; "
                f"it has {', '.join(self.channels)}."
            )
        rate_hz = self.rate_hz or channels[0].rate_hz
        for channel in channels:
            if not math.isclose(rate_hz, channel.rate_hz, rel_tol=RATE_TOLERANCE):
                raise RecordingError(
                    f"{self.path} has a rate of {rate_hz:g} Hz, "
                    f"but {channel.name} is judged at {channel.rate_hz:g} Hz."
                )
        by_name = {name.casefold(): values for name, values in self.channels.items()}
        return np.stack([by_name[name.casefold()] for name in names], axis=1)
