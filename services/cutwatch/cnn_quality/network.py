"""The multi-head 1D CNN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

PREPROCESSING = "each channel less its training mean, over its training deviation"


class QualityCnn(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Tensor, deviation: Tensor, window: int, heads: Sequence[int]) -> None:
        """`mean` and `deviation` have one value a channel, and `heads` one class count a head."""
        super().__init__()
        self.register_buffer("mean", mean[:, None])
        self.register_buffer("deviation", deviation[:, None])
        self.head_sizes = list(heads)
        pooled = ((window - 29) // 2 - 2) // 2
        self.layers = nn.Sequential(
            nn.Conv1d(len(mean), 64, kernel_size=30),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Conv1d(64, 128, kernel_size=3),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Flatten(),
            nn.Linear(128 * pooled, 100),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(100, sum(heads)),
        )

    def logits(self, windows: Tensor) -> Sequence[Tensor]:
        """One tensor for each head, from windows of shape (batch, channels, window)."""
        return torch.split(self.layers((windows - self.mean) / self.deviation), self.head_sizes, 1)

    def forward(self, windows: Tensor) -> Tensor:
        """The probabilities of all heads, side by side."""
        return torch.cat([head.softmax(dim=1) for head in self.logits(windows)], dim=1)
