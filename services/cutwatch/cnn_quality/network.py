"""The multi-head 1D CNN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

PREPROCESSING = (
    "vibration less its window's mean; then each channel less its training mean, "
    "over its training deviation"
)
MIN_WINDOW = 37  # leaves the second pooling one sample


class QualityCnn(nn.Module):
    centred: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, sample: Tensor, centred: Sequence[bool], heads: Sequence[int]) -> None:
        """Scales come from `sample`, some training windows. `heads` has each one's class count."""
        super().__init__()
        _, channels, window = sample.shape
        self.register_buffer("centred", torch.tensor(centred).float()[:, None])
        deviation, mean = torch.std_mean(self._centre(sample), dim=(0, 2))
        self.register_buffer("mean", mean[:, None])
        self.register_buffer("deviation", torch.where(deviation > 0, deviation, 1)[:, None])
        self.head_sizes = list(heads)
        pooled = ((window - 29) // 2 - 2) // 2
        self.layers = nn.Sequential(
            nn.Conv1d(channels, 64, kernel_size=30),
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

    def _centre(self, windows: Tensor) -> Tensor:
        """An accelerometer's offset says nothing about the part, but a torque's mean does."""
        return windows - self.centred * windows.mean(dim=2, keepdim=True)

    def logits(self, windows: Tensor) -> Sequence[Tensor]:
        """One tensor for each head, from windows of shape (batch, channels, window)."""
        scaled = (self._centre(windows) - self.mean) / self.deviation
        return torch.split(self.layers(scaled), self.head_sizes, 1)

    def forward(self, windows: Tensor) -> Tensor:
        """The probabilities of all heads, side by side."""
        return torch.cat([head.softmax(dim=1) for head in self.logits(windows)], dim=1)
