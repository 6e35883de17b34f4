"""What every trainer is asked, and how it reports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from cutwatch.client.errors import CutwatchError

T = TypeVar("T")


class TrainingError(CutwatchError):
    """The data cannot train the model that was asked for."""


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    profile: Path | None = None
    rate_hz: float | None = None
    channels: Sequence[str] = ()
    group_by: str | None = None
    seed: int = 0
    windows: int | None = None
    """How many windows a network sees in all."""
    features: Sequence[str] = ()
    """For wear: `channel.feature` names, in place of forward selection."""
    console: Console = field(default_factory=lambda: Console(stderr=True, markup=False))

    def steps(self, items: Sequence[T], what: str) -> Iterable[T]:
        return track(items, f"{what:<24}", console=self.console)
