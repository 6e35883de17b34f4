"""What can run a bundle's network, and the choice among them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from cutwatch.client.packing import Samples
from cutwatch.runtime.bundles import Bundle, NetworkManifest

SHORT_BYTES = 4 * 2**20


class Windows(NamedTuple):
    """Overlapping windows of many machines, with each sample held once."""

    samples: Samples
    """Shape (rows, channels)."""
    starts: Sequence[int]
    """Each window's first row."""
    machines: Sequence[str]
    """Whose each window is. It only tells a cache where to look."""


Engine = Callable[[Windows], Samples]
"""Gives probabilities of shape (windows, outputs)."""


class RuntimeDownError(Exception):
    """The fault is no job's, so trying each alone would not help."""


@dataclass(frozen=True)
class Runtime:
    name: Literal["compiled", "onnx", "torchserve"] = "compiled"
    threads: int = 1
    torchserve_port: int = 0
    torchserve_store: Path | None = None
    """TorchServe's model store, if bundles are to be added to it as they come."""


DEFAULT_RUNTIME = Runtime()


def quickest_for(files: Iterable[Path]) -> Runtime:
    """Loading the compiled networks takes longer than they save on a short recording."""
    size = sum(file.stat().st_size for file in files if file.exists())
    return Runtime("onnx") if size < SHORT_BYTES else DEFAULT_RUNTIME


def open_engine(
    bundle: Bundle[NetworkManifest], runtime: Runtime, compiled: Callable[[], Engine]
) -> Engine:
    """Imports only the chosen engine, since each costs a process memory and time."""
    if runtime.name == "compiled" and bundle.manifest.tensors_sha256:
        return compiled()
    if runtime.name == "torchserve":
        from cutwatch.runtime.torchserve.remote import RemoteGraph

        run = RemoteGraph(bundle, runtime).run
    else:
        from cutwatch.runtime.graph import Graph

        run = Graph(bundle, runtime.threads).run

    def engine(windows: Windows) -> Samples:
        views = np.lib.stride_tricks.sliding_window_view(
            windows.samples, bundle.manifest.window, axis=0
        )
        return run(views[windows.starts])

    return engine
