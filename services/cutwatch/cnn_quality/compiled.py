"""The network of `network.py`, for serving. Its first convolution sees each sample only once."""

from collections import OrderedDict
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.packing import Samples
from cutwatch.runtime.bundles import Bundle, QualityManifest
from cutwatch.runtime.dense import (
    ANY_LAYER,
    ANY_ROW,
    ANY_SAMPLES,
    ANY_TABLE,
    ROWS,
    Layer,
    aligned,
    compile_for,
    compiled,
    layer,
    multiply,
    rectified,
)
from cutwatch.runtime.engines import Windows

CACHE_BYTES = 128 * 2**20
POOL = 2


class Trunk(NamedTuple):
    """The two convolutions. All arrays here have one row for each instant."""

    first: Layer
    second: Layer
    centred: Samples
    mean: Samples
    deviation: Samples
    responses: Samples
    """For each channel, the first convolution's answer to a constant 1."""
    window: int
    step: int
    pooled_rows: int
    feature_rows: int


class CompiledCnn:
    def __init__(self, bundle: Bundle[QualityManifest]) -> None:
        tensors, manifest = bundle.read_tensors(), bundle.manifest
        first, second, dense = (tensors[f"layers.{place}.weight"] for place in (0, 3, 7))
        dense = dense.reshape(len(dense), len(second), -1)
        self._trunk = trunk = Trunk(
            _by_instant(first, tensors["layers.0.bias"]),
            _by_instant(second, tensors["layers.3.bias"]),
            centred=tensors["centred"].ravel(),
            mean=tensors["mean"].ravel(),
            deviation=tensors["deviation"].ravel(),
            responses=np.ascontiguousarray(first.sum(axis=2).T),
            window=manifest.window,
            step=manifest.step,
            pooled_rows=(manifest.window - first.shape[2] + 1) // POOL,
            feature_rows=dense.shape[2],
        )
        bundle.check_fit(
            first.shape[1] == len(manifest.inputs)
            and trunk.feature_rows == (trunk.pooled_rows - second.shape[2] + 1) // POOL
            and len(tensors["layers.10.bias"]) == sum(len(head.classes) for head in manifest.heads)
        )
        self._dense = _by_instant(dense, tensors["layers.7.bias"])
        self._last = layer(tensors["layers.10.weight"], tensors["layers.10.bias"])
        self._head_ends = np.array([*accumulate(len(head.classes) for head in manifest.heads)])
        self._features = aligned(ROWS * dense[0].size).reshape(ROWS, -1)
        self._memory_size = (trunk.window + 1) * len(trunk.mean) + trunk.pooled_rows * len(first)
        self._memories: OrderedDict[str, Samples] = OrderedDict()
        # Room for the inputs and the outputs of either convolution, in whole tiles.
        self._scratch = aligned(2 * (trunk.window + ROWS) * max(len(trunk.mean), len(first)))

    def __call__(self, windows: Windows) -> Samples:
        count, window = len(windows.starts), self._trunk.window
        probabilities = np.empty((count, self._last.outputs), np.float32)
        for first in range(0, count, ROWS):
            tile = slice(first, first + ROWS)
            for start, machine, features in zip(
                windows.starts[tile], windows.machines[tile], self._features, strict=False
            ):
                samples = windows.samples[start : start + window]
                _convolve(samples, self._memory_of(machine), self._trunk, self._scratch, features)
            _classify(self._features, self._dense, self._last, self._head_ends, probabilities[tile])
        return probabilities

    def _memory_of(self, machine: str) -> Samples:
        """The machine's last window: its pooled first convolution, its offsets and its samples."""
        if machine in self._memories:
            self._memories.move_to_end(machine)
            return self._memories[machine]
        memory = self._memories[machine] = np.full(self._memory_size, np.nan, np.float32)
        if len(self._memories) * memory.nbytes > CACHE_BYTES:
            self._memories.popitem(last=False)
        return memory


ENGINE = CompiledCnn


def warm_up() -> None:
    trunk = Trunk(ANY_LAYER, ANY_LAYER, ANY_ROW, ANY_ROW, ANY_ROW, ANY_TABLE, 0, 0, 0, 0)
    compile_for(_convolve, ANY_SAMPLES, ANY_ROW, trunk, ANY_ROW, ANY_ROW)
    compile_for(_classify, ANY_TABLE, ANY_LAYER, ANY_LAYER, np.array([0]), ANY_TABLE)


def _by_instant(weights: Samples, bias: Samples) -> Layer:
    """Torch has (outputs, channels, instants)."""
    return layer(weights.transpose(0, 2, 1).reshape(len(weights), -1), bias)


@compiled
def _convolve(
    samples: Samples, memory: Samples, trunk: Trunk, scratch: Samples, features: Samples
) -> None:
    """Fills in one window's `features`, and leaves the window in `memory`."""
    channels, filters = samples.shape[1], trunk.first.outputs
    pooled = memory[: trunk.pooled_rows * filters]
    inputs, outputs = scratch[: len(scratch) // 2], scratch[len(scratch) // 2 :]
    offsets = _offsets(samples, trunk)
    known = _carry_over(samples.reshape(-1), offsets, memory, trunk)
    fresh = samples[POOL * known :]
    for row in range(len(fresh)):
        for n in range(channels):
            inputs[row * channels + n] = (fresh[row, n] - offsets[n]) / trunk.deviation[n]
    multiply(inputs, channels, POOL * (trunk.pooled_rows - known), trunk.first, outputs)
    _pool(outputs, trunk.first, pooled[known * filters :])
    for place in range(len(pooled)):
        inputs[place] = rectified(pooled[place])
    multiply(inputs, filters, POOL * trunk.feature_rows, trunk.second, outputs)
    _pool(outputs, trunk.second, features)
    for place in range(len(features)):
        features[place] = rectified(features[place])


@compiled
def _offsets(samples: Samples, trunk: Trunk) -> Samples:
    offsets = trunk.mean.copy()
    for channel in range(len(offsets)):
        if trunk.centred[channel]:
            total = 0.0
            for row in range(len(samples)):
                total += samples[row, channel]
            offsets[channel] += total / len(samples)
    return offsets


@compiled
def _carry_over(samples: Samples, offsets: Samples, memory: Samples, trunk: Trunk) -> int:
    """Moves what the last window shares with this one into place, and returns how many rows.

    The samples themselves are compared, so no window can be mistaken for another.
    """
    channels, filters = len(offsets), trunk.first.outputs
    rest = memory[trunk.pooled_rows * filters :]
    old_offsets, old_samples = rest[:channels], rest[channels:]
    shared = old_samples[trunk.step * channels :]
    differences = trunk.step % POOL
    for place in range(len(shared)):
        differences += shared[place] != samples[place]
    for place in range(len(samples)):
        old_samples[place] = samples[place]
    # A window's mean moves every output of a filter alike, which the pooling keeps.
    correction = np.zeros(filters, np.float32)
    for channel in range(channels):
        moved = (offsets[channel] - old_offsets[channel]) / trunk.deviation[channel]
        differences += not abs(moved) < 1  # after a huge offset, rounding has eaten the signal
        old_offsets[channel] = offsets[channel]
        for n in range(filters):
            correction[n] += moved * trunk.responses[channel, n]
    known = 0 if differences else max(0, trunk.pooled_rows - trunk.step // POOL)
    for row in range(known):
        target, source = memory[row * filters :], memory[(row + trunk.step // POOL) * filters :]
        for n in range(filters):
            target[n] = source[n] - correction[n]
    return known


@compiled
def _pool(outputs: Samples, convolution: Layer, pooled: Samples) -> None:
    filters, width = convolution.outputs, convolution.width
    for row in range(len(pooled) // filters):
        target, even = pooled[row * filters :], outputs[POOL * row * width :]
        odd = even[width:]
        for n in range(filters):
            target[n] = np.maximum(even[n], odd[n])


@compiled
def _classify(
    features: Samples, dense: Layer, last: Layer, head_ends: NDArray[np.int64], out: Samples
) -> None:
    hidden, logits = aligned(ROWS * dense.width), aligned(ROWS * last.width)
    multiply(features.reshape(-1), features.shape[1], ROWS, dense, hidden)
    for place in range(len(hidden)):
        hidden[place] = rectified(hidden[place])
    multiply(hidden, dense.width, ROWS, last, logits)
    for row in range(len(out)):
        start = 0
        for end in head_ends:
            _softmax(logits[row * last.width :][start:end], out[row, start:end])
            start = end


@compiled
def _softmax(logits: Samples, out: Samples) -> None:
    for n in range(len(logits)):
        total = 0.0
        for other in logits:
            total += np.exp(other - logits[n])
        out[n] = 1 / total
