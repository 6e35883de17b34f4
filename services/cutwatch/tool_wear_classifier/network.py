"""The LSTM over the frames of a cut. Only training imports it, and torch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cutwatch.tool_wear_classifier.classes import CLASSES

LARGEST_DEVIATIONS = 5


class FrameLstm(nn.Module):
    typical: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, sample: Tensor, channels: int, frames: int, units: Sequence[int]) -> None:
        """Scales come from `sample`: the training cuts, in the order that extraction gives."""
        super().__init__()
        self._shape = (channels, frames, sample.shape[1] // (channels * frames))
        steps = self._steps(sample).flatten(0, 1)
        typical = steps.abs().median(dim=0).values
        self.register_buffer("typical", torch.where(typical > 0, typical, 1))
        deviation, mean = torch.std_mean(self._compressed(steps), dim=0)
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", torch.where(deviation > 1e-6, deviation, 1))
        self.first, self.second = nn.LSTM(len(mean), units[0]), nn.LSTM(units[0], units[1])
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear(units[1], len(CLASSES) + 1)

    def _steps(self, features: Tensor) -> Tensor:
        return features.reshape(-1, *self._shape).permute(2, 0, 1, 3).flatten(2)

    def _compressed(self, steps: Tensor) -> Tensor:
        """Powers span decades."""
        return steps.sign() * torch.log1p(steps.abs() / self.typical)

    def scaled(self, features: Tensor) -> Tensor:
        """Shape (frames, cuts, channels * features)."""
        steps = (self._compressed(self._steps(features)) - self.mean) / self.deviation
        return steps.clamp(-LARGEST_DEVIATIONS, LARGEST_DEVIATIONS)

    def logits_and_vb(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        hidden, _ = self.first(steps)
        hidden, _ = self.second(self.dropout(hidden))
        # The mean, since the last frames are the tool leaving the work.
        outputs = self.head(self.dropout(hidden.mean(dim=0)))
        return outputs[:, :-1], 0.2 + 0.1 * outputs[:, -1]

    def forward(self, features: Tensor) -> Tensor:
        """For each cut, the three probabilities and VB in mm."""
        logits, vb_mm = self.logits_and_vb(self.scaled(features))
        return torch.cat([logits.softmax(dim=1), vb_mm[:, None]], dim=1)
