"""What a trainer is asked, and how it shows progress."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import track

from cutwatch.client.errors import CutwatchError

LOG_EVERY_S = 10


class TrainingError(CutwatchError):
    """The data cannot train or score the model that was asked for."""


@dataclass(frozen=True)
class Job:
    """The options of `cutwatch train`. None leaves the choice to the trainer."""

    data: Path
    labels: Path | None = None
    profile: Path | None = None
    rate_hz: float | None = None
    channels: Sequence[str] = ()
    group_by: str | None = None
    paper_split: bool = False
    folds: int | None = None
    seed: int = 0
    device: str = "cpu"
    model: str | None = None
    windows: int | None = None
    window: int | None = None
    step: int | None = None
    heads: Sequence[str] = ()
    patience: int | None = None
    features: Sequence[str] = ()
    units: tuple[int, int] | None = None
    all_axes: bool = False
    epsilon: float | None = None
    noise: float | None = None
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Says it now, and keeps it for the report."""
        if text not in self.notes:
            self.notes.append(text)
            _console().print(text)


def _console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def steps[T](items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """A progress bar on a terminal, and a line now and then in a log."""
    total = len(items) if isinstance(items, Sequence) else total
    if (console := _console()).is_terminal:
        yield from track(items, f"{what:<24}", total, console=console)
        return
    logged_s = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done == total or time.monotonic() - logged_s > LOG_EVERY_S:
            console.print(f"{what}: {done} of {total}")
            logged_s = time.monotonic()


def some_of(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
