"""The networks that the paper compares the RoughLSTM with. They differ in their first layer."""

import math

import torch
from torch import Tensor, nn

from cutwatch.roughlstm_anomaly.network import RoughLstm


class CnnLstm(RoughLstm):
    def front_end(self, channels: int) -> tuple[nn.Module, int]:
        return nn.Sequential(nn.Conv1d(channels, 32, kernel_size=7), nn.ReLU(), nn.MaxPool1d(2)), 32


class HaarBands(nn.Module):
    """Two levels of Haar wavelet packets: four bands, each at a quarter of the rate."""

    filters: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        level = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
        self.register_buffer("filters", torch.kron(level, level)[:, None].repeat(channels, 1, 1))
        self._channels = channels

    def forward(self, series: Tensor) -> Tensor:
        return nn.functional.conv1d(series, self.filters, stride=4, groups=self._channels)


class WaveletLstm(RoughLstm):
    def front_end(self, channels: int) -> tuple[nn.Module, int]:
        return HaarBands(channels), 4 * channels


# The plain LSTM is the RoughLSTM's network with no boundary region.
NETWORKS: dict[str, type[RoughLstm]] = {
    "roughlstm": RoughLstm,
    "lstm": RoughLstm,
    "cnn-lstm": CnnLstm,
    "wavelet-lstm": WaveletLstm,
}
