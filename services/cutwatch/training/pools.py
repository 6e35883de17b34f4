"""Labelled windows in memory, for a network to learn from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cutwatch.client.packing import SAMPLE_BYTES, Samples
from cutwatch.runtime.bundles import NetworkManifest
from cutwatch.training.job import TrainingError
from cutwatch.training.scan import Indexes

POOL_BYTES = 384 * 2**20


@dataclass(frozen=True)
class Pool:
    windows: Samples
    """Shape (windows, inputs, window)."""
    classes: Indexes
    """Shape (windows,), or (windows, heads)."""
    sound: np.ndarray
    recordings: Indexes
    units: Indexes
    """What a split keeps whole: the recording or the pass."""
    seconds: Indexes

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def rows_of(self, units: Indexes) -> Indexes:
        return np.flatnonzero(np.isin(self.units, units))

    def sound_among(self, rows: Indexes) -> Indexes:
        if not self.sound[rows].any():
            raise TrainingError(
                "Too few windows are free of sensor faults; check the files with `cutwatch "
                "inspect`, or choose other inputs with --channel."
            )
        return np.compress(self.sound[rows], rows)


def joined(pools: Iterable[Pool]) -> Pool:
    parts = list(pools)
    pool = Pool(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Pool)))
    if not len(pool):
        raise TrainingError(f"No recording holds a window of {pool.windows.shape[2]} samples.")
    return pool


def share_of(manifest: NetworkManifest, units: int) -> int:
    """How many windows each unit may put in a pool."""
    return max(1, POOL_BYTES // (SAMPLE_BYTES * len(manifest.inputs) * manifest.window * units))


def drawn(numbers: Indexes, most: int, seed: int) -> Indexes:
    if len(numbers) <= most:
        return numbers
    return np.sort(np.random.default_rng(seed).choice(numbers, most, replace=False))
