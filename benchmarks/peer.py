"""The peer: networks in bare ONNX Runtime, with no service around them."""

import time

from cutwatch.demo import CONFIG
from cutwatch.runtime.graph import Graph

BUNDLES = CONFIG.parent / "bundles"


def bare_seconds(bundle, signal):
    """The time that one thread takes over a signal's windows. Its last columns are the inputs."""
    graph, windowing = Graph(bundle), bundle.manifest.windowing
    inputs = signal[:, -len(bundle.manifest.inputs) :]
    windows = windowing.cut(inputs, 0, range(windowing.count(len(signal))))
    graph.run(windows[:16])
    started = time.perf_counter()
    graph.run(windows)
    return time.perf_counter() - started
