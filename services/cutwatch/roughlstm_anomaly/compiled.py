"""The network of `network.py`, for serving: eight series at a time, wholly in the CPU's cache."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.client.packing import Samples
from cutwatch.runtime.bundles import AnomalyManifest, Bundle
from cutwatch.runtime.dense import (
    ANY_LAYER,
    ANY_ROW,
    ANY_SAMPLES,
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

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
# tanh(x) is x P(x²) / Q(x²) to within 1e-6. Unlike the C library's, this one vectorises.
TANH_LIMIT = np.float32(7.5)
P = tuple(np.array([0.13473894, 3.60720684e-3, 2.25204044e-5, 1.62113946e-8], np.float32))
Q = tuple(np.array([0.468072244, 2.62980071e-2, 3.47105258e-4, 8.89722158e-7], np.float32))


class Weights(NamedTuple):
    first: Layer
    second: Layer
    hidden: Layer
    last: Layer
    scale: Samples
    loudest: Samples
    allowance: float
    together: bool


class CompiledLstm:
    def __init__(self, bundle: Bundle[AnomalyManifest]) -> None:
        tensors = bundle.read_tensors()
        bundle.check_fit(len(tensors["scale"]) == len(bundle.manifest.inputs))
        self._window = bundle.manifest.window
        self._weights = Weights(
            _gates(tensors, "first"),
            _gates(tensors, "second"),
            layer(tensors["classifier.0.weight"], tensors["classifier.0.bias"]),
            layer(tensors["classifier.2.weight"], tensors["classifier.2.bias"]),
            tensors["scale"].ravel(),
            tensors["loudest"],
            tensors["allowance"].item(),
            together=tensors["first.weight_ih_l0"].shape[1] == len(tensors["scale"]),
        )

    def __call__(self, windows: Windows) -> Samples:
        return _score(windows.samples, np.array(windows.starts), self._window, self._weights)


ENGINE = CompiledLstm


def warm_up() -> None:
    weights = Weights(ANY_LAYER, ANY_LAYER, ANY_LAYER, ANY_LAYER, ANY_ROW, ANY_ROW, 0.0, False)
    compile_for(_score, ANY_SAMPLES, np.array([0]), 0, weights)


def _gates(tensors: dict[str, Samples], name: str) -> Layer:
    """A sigmoid is (1 + tanh(x / 2)) / 2, so with halved weights one tanh serves all four gates."""
    weights = np.hstack([tensors[f"{name}.weight_ih_l0"], tensors[f"{name}.weight_hh_l0"]])
    bias = tensors[f"{name}.bias_ih_l0"] + tensors[f"{name}.bias_hh_l0"]
    factors = np.repeat([HALF, HALF, ONE, HALF], len(bias) // 4)
    return layer(weights * factors[:, None], bias * factors)


@compiled
def _score(samples: Samples, starts: NDArray[np.int64], window: int, weights: Weights) -> Samples:
    """The probability of an anomaly, of shape (windows, axes)."""
    axes = samples.shape[1]
    series = np.empty((len(starts) * axes, window), np.float32)
    scores = np.empty(len(series), np.float32)
    for row in range(len(series)):
        axis, start = row % axes, starts[row // axes]
        raw = samples[start : start + window, axis]
        loudness = _normalise(raw, weights.scale[axis], series[row])
        scores[row] = loudness / weights.loudest[axis] - weights.allowance
    per_row = axes if weights.together else 1
    for first in range(0, len(series), ROWS * per_row):
        tile = series[first : first + ROWS * per_row]
        learned = _run_tile(tile, per_row, first % axes, axes, weights)
        for row in range(len(tile)):
            floor = np.minimum(scores[first + row], ONE)
            scores[first + row] = np.maximum(learned[row // per_row], floor)
    return scores.reshape(-1, axes)


@compiled
def _normalise(raw: Samples, scale: np.float32, series: Samples) -> float:
    """Fills in `series`, and returns its loudness."""
    total = squares = 0.0
    for step in range(len(raw)):
        total += raw[step]
    for step in range(len(raw)):
        series[step] = (raw[step] - total / len(raw)) / scale
        squares += series[step] ** 2
    return float(np.sqrt(squares / len(raw)))


@compiled
def _run_tile(series: Samples, per_row: int, axis: int, axes: int, weights: Weights) -> Samples:
    """Each row of the state is: the input, then the first layer's output, then the second's."""
    first_units, second_units = weights.first.outputs // 4, weights.second.outputs // 4
    inputs = per_row if weights.together else 1 + axes
    stride = inputs + first_units + second_units
    state, gates = aligned(ROWS * stride), aligned(ROWS * weights.first.width)
    first_cells, second_cells = aligned(ROWS * first_units), aligned(ROWS * second_units)
    first_outputs, second_outputs = state[inputs:], state[inputs + first_units :]
    if not weights.together:
        for row in range(ROWS):
            state[row * stride + 1 + (axis + row) % axes] = 1
    for step in range(series.shape[1]):
        for row in range(len(series)):
            value = series[row, step]  # a lost axis gives NaN by its loudness, and blinds no other
            state[row // per_row * stride + row % per_row] = ZERO if np.isnan(value) else value
        _advance(state, stride, weights.first, gates, first_cells, first_outputs)
        _advance(first_outputs, stride, weights.second, gates, second_cells, second_outputs)
    hidden, logits = aligned(ROWS * weights.hidden.width), aligned(ROWS * weights.last.width)
    multiply(second_outputs, stride, ROWS, weights.hidden, hidden)
    for place in range(len(hidden)):
        hidden[place] = rectified(hidden[place])
    multiply(hidden, weights.hidden.width, ROWS, weights.last, logits)
    learned = np.empty(ROWS, np.float32)
    for row in range(ROWS):
        place = row * weights.last.width
        learned[row] = 1 / (1 + np.exp(logits[place] - logits[place + 1]))
    return learned


@compiled
def _advance(
    inputs: Samples, stride: int, lstm: Layer, gates: Samples, cells: Samples, outputs: Samples
) -> None:
    """One step of one layer."""
    multiply(inputs, stride, ROWS, lstm, gates)
    for place in range(ROWS * lstm.width):
        gates[place] = _tanh(gates[place])
    units = lstm.outputs // 4
    for row in range(ROWS):
        enter = gates[row * lstm.width :]
        keep, candidate, leave = enter[units:], enter[2 * units :], enter[3 * units :]
        cell, output = cells[row * units :], outputs[row * stride :]
        for n in range(units):
            cell[n] = HALF * ((ONE + keep[n]) * cell[n] + (ONE + enter[n]) * candidate[n])
            output[n] = HALF * (ONE + leave[n]) * _tanh(cell[n])


@compiled
def _tanh(x: np.float32) -> np.float32:
    x = TANH_LIMIT if x > TANH_LIMIT else x
    x = -TANH_LIMIT if x < -TANH_LIMIT else x
    square = x * x
    above = ONE + square * (P[0] + square * (P[1] + square * (P[2] + square * P[3])))
    below = ONE + square * (Q[0] + square * (Q[1] + square * (Q[2] + square * Q[3])))
    return np.float32(x * above / below)
