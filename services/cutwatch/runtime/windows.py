"""A network's windows. Window k starts at sample k * step of the stream, whatever the chunks."""

from dataclasses import dataclass

import numpy as np

from cutwatch.client.packing import Samples


@dataclass(frozen=True)
class Windowing:
    window: int
    step: int

    def count(self, end: int) -> int:
        """How many windows are whole before sample `end`."""
        return (end - self.window) // self.step + 1 if end >= self.window else 0

    def of_hop(self, start: int, end: int) -> range:
        """The windows that end within a hop's samples or, if none does, the latest before it."""
        first, stop = self.count(start), self.count(end)
        return range(first if first < stop or not stop else stop - 1, stop)

    def first_row(self, numbers: range, first_index: int, rows: int) -> int:
        """Where some windows start, in `rows` samples that start at `first_index`."""
        offset = numbers.start * self.step - first_index
        if numbers and not 0 <= offset <= rows - (len(numbers) - 1) * self.step - self.window:
            raise ValueError("the samples do not hold these windows")
        return offset

    def cut(self, samples: Samples, first_index: int, numbers: range) -> Samples:
        """Views of shape (windows, channels, window) into samples of shape (rows, channels)."""
        row, column = samples.strides
        return np.lib.stride_tricks.as_strided(
            samples[self.first_row(numbers, first_index, len(samples)) :],
            shape=(len(numbers), samples.shape[1], self.window),
            strides=(self.step * row, column, row),
            writeable=False,
        )
