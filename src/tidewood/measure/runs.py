"""A window as stretches of one value along its rows. Maps have far fewer runs than pixels."""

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
        return np.append(self.starts[1:], self.shape[0] * self.shape[1]) - self.starts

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

    def coded(self) -> tuple[np.ndarray, Indices]:
        """The distinct values, and each run's place among them."""
        ordered = np.sort(self.values)  # With few distinct values, quicker than np.unique.
        distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
        return distinct, distinct.searchsorted(self.values)

    def sums(self, weights: np.ndarray) -> dict[int, float]:
        """A weight for each run, added up by value."""
        distinct, codes = self.coded()
        return dict(zip(distinct.tolist(), np.bincount(codes, weights).tolist(), strict=True))

    def cut(self, *starts: Indices) -> "Runs":
        """The same pixels, with runs that also start at these."""
        marks = np.zeros(self.shape[0] * self.shape[1] + 1, np.uint8)
        for each in starts:
            marks[each] = 1
        marks[self.starts] = 2
        merged = np.flatnonzero(marks[:-1] > 0)
        return Runs(self.shape, merged, self.values.take((marks[merged] == 2).cumsum() - 1))

    def pixels(self) -> np.ndarray:
        return np.repeat(self.values, self.lengths).reshape(self.shape)


def run_starts(*layers: np.ndarray) -> Indices:
    """Where a row starts, or any of the layers changes."""
    is_start = np.zeros(layers[0].size, bool)
    for layer in layers:
        bits = layer.ravel().view(f"u{layer.itemsize}")  # As floats, no two NaN are equal.
        is_start[1:] |= bits[1:] != bits[:-1]
    is_start[:: layers[0].shape[1]] = True
    return np.flatnonzero(is_start)
