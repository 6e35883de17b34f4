"""The LSTM behind the rough-set regions.

One network judges every axis, one at a time, so that all axes share a batch. Beside each sample it
is told which axis it is reading. With `together`, it reads all axes at once, for one score.
"""

import math

import torch
from torch import Tensor, nn

PREPROCESSING = "each window less its own mean, over its channel's typical training deviation"
# From this many times the loudest good window, a floor under the score rises from 0 to 1.
LOUDNESS_ALLOWANCE = 1.5


class RoughLstm(nn.Module):
    scale: Tensor
    loudest: Tensor
    allowance: Tensor

    def __init__(self, scale: Tensor, together: bool) -> None:
        """`scale` has one value for each axis."""
        super().__init__()
        self.together = together
        self.register_buffer("scale", scale[:, None])
        self.register_buffer("loudest", torch.full_like(scale, math.inf))
        self.register_buffer("allowance", torch.tensor([LOUDNESS_ALLOWANCE]))
        self.front, features = self.front_end(len(scale) if together else 1)
        self.first = nn.LSTM(features + (0 if together else len(scale)), 100)
        self.second = nn.LSTM(100, 50)
        self.dropout = nn.Dropout(0.1)
        self.classifier = nn.Sequential(nn.Linear(50, 30), nn.ReLU(), nn.Linear(30, 2))
        _start_as_resonators(self.first, features)
        _start_with_long_memory(self.second)

    def front_end(self, channels: int) -> tuple[nn.Module, int]:
        """What comes before the LSTM, and its channels. The baselines differ in this alone."""
        return nn.Identity(), channels

    def normalise(self, windows: Tensor) -> Tensor:
        """Shape (batch, axes, window). A sensor's offset says nothing about the process."""
        return (windows - windows.mean(dim=2, keepdim=True)) / self.scale

    def encode(self, series: Tensor, axes: Tensor) -> Tensor:
        """The last state (batch, 50) for normalised series (batch, 1 or all axes, window).

        `axes` is one-hot, and says which one a lone series is.
        """
        steps = self.front(series).permute(2, 0, 1)
        if not self.together:
            steps = torch.cat([steps, axes.expand(steps.shape[0], -1, -1)], dim=2)
        hidden, _ = self.first(steps)
        hidden, _ = self.second(self.dropout(hidden))
        state: Tensor = hidden[-1]
        return state

    def logits(self, state: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.dropout(state))
        return logits

    def forward(self, windows: Tensor) -> Tensor:
        """The probability of an anomaly, of shape (batch, axes)."""
        axes = torch.eye(len(self.scale)).repeat(windows.shape[0], 1)
        series = self.normalise(windows)
        if self.together:  # a lost axis must not blind the others
            inputs = torch.where(series.isnan(), torch.zeros_like(series), series)
        else:
            inputs = series.reshape(-1, 1, series.shape[2])
        learned = self.logits(self.encode(inputs, axes)).softmax(dim=1)[:, 1]
        learned = learned.reshape(-1, 1 if self.together else len(self.scale))
        # What a network makes of a crash, unlike all that it has seen, cannot be left to chance.
        excess = self.loudness(series) / self.loudest - self.allowance
        return torch.maximum(learned, excess.clamp(0, 1))

    @staticmethod
    def loudness(series: Tensor) -> Tensor:
        return series.square().mean(dim=2).sqrt()


def _gates(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """Input weights, recurrent weights and bias, each as (input, forget, cell, output) gates."""
    inputs, recurrent, bias, second_bias = (weights.data for weights in lstm.parameters())
    second_bias.zero_()
    size = lstm.hidden_size
    return inputs.view(4, size, -1), recurrent.view(4, size, size), bias.view(4, size)


def _start_as_resonators(lstm: nn.LSTM, features: int) -> None:
    """Make each pair of units a damped oscillator, so that together they cover the band.

    Faults show in the spectrum, and an LSTM needs very long to find such filters by itself.
    """
    inputs, recurrent, bias = _gates(lstm)
    inputs.uniform_(-0.05, 0.05)
    recurrent.normal_(0, 0.0025)
    bias.copy_(torch.tensor([3.0, -4.0, 0.0, 3.0])[:, None])  # open, and with no cell memory
    for unit in range(0, lstm.hidden_size, 2):
        angle = math.pi * (unit + 1) / lstm.hidden_size
        cos, sin = math.cos(angle), math.sin(angle)
        recurrent[2, unit : unit + 2, unit : unit + 2] = torch.tensor([[cos, -sin], [sin, cos]])
        inputs[2, unit, unit // 2 % features] = 0.15


def _start_with_long_memory(lstm: nn.LSTM) -> None:
    inputs, recurrent, bias = _gates(lstm)
    nn.init.xavier_uniform_(inputs.flatten(0, 1), gain=3)
    nn.init.orthogonal_(recurrent.flatten(0, 1))
    bias[1] = 2.5
