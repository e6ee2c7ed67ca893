"""A window as stretches of one value along its rows. Maps have far fewer runs than pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tidewood.measure.area import Indices


class Runs(NamedTuple):
    shape: tuple[int, ...]
    starts: Indices  # counted through the rows, each of which starts a run
    values: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Runs":
        starts = run_starts(pixels)
        return cls(pixels.shape, starts, pixels.take(starts))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts, append=self.shape[0] * self.shape[1])

    def holding(self, values: np.ndarray) -> "Runs":
        return Runs(self.shape, self.starts, values)

    def at(self, pixels: Indices) -> np.ndarray:
        return self.values[self.starts.searchsorted(pixels, "right") - 1]

    def nth(self, value: int, ranks: Indices) -> Indices:
        """Where the pixels with these ranks are, among those that hold `value`."""
        lengths = self.lengths * (self.values == value)
        passed = lengths.cumsum()
        run = passed.searchsorted(ranks, "right")
        return self.starts[run] + ranks - (passed - lengths)[run]

    def cut(self, *starts: Indices) -> "Runs":
        """The same pixels, with runs that also start at these."""
        is_start = np.zeros(self.shape[0] * self.shape[1] + 1, bool)
        for each in (self.starts, *starts):
            is_start[each] = True
        merged = np.flatnonzero(is_start[:-1])
        return Runs(self.shape, merged, self.at(merged))

    def pixels(self) -> np.ndarray:
        return np.repeat(self.values, self.lengths).reshape(self.shape)


def run_starts(*layers: np.ndarray) -> Indices:
    """Where a row starts, or any of the layers changes."""
    is_start = np.zeros(layers[0].shape, bool)
    is_start[:, 0] = True
    for layer in layers:
        bits = layer.ravel().view(f"u{layer.itemsize}")  # As floats, no two NaN are equal.
        is_start.ravel()[1:] |= bits[1:] != bits[:-1]
    return np.flatnonzero(is_start)


def in_step(layers: Sequence[Runs]) -> list[Runs]:
    """The layers, cut so that they have the same runs."""
    first = layers[0].cut(*(each.starts for each in layers[1:]))
    return [first, *(first.holding(each.at(first.starts)) for each in layers[1:])]
