"""The geometry of tiling: where tiles lie, and how their predictions add up to a seamless map."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window


@dataclass(frozen=True)
class Axis:
    """Tiles along one side of the network's grid (`length`), for a map of `map_length` pixels."""

    length: int
    map_length: int
    tile: int
    overlap: int

    @property
    def stride(self) -> int:
        return self.tile - self.overlap

    @property
    def count(self) -> int:
        return max(1, math.ceil((self.length - self.overlap) / self.stride))

    def span(self, index: int) -> tuple[int, int]:
        """The network's pixels in a tile; the last tile is cut short."""
        return index * self.stride, min(index * self.stride + self.tile, self.length)

    def map_span(self, index: int) -> tuple[int, int]:
        """The map's pixels that a tile contributes to."""
        start, end = self.span(index)
        if self.length == self.map_length:
            return start, end
        scale = self.map_length / self.length
        return max(0, math.floor((start - 1) * scale)), min(
            self.map_length, math.ceil((end + 1) * scale)
        )

    def finished_span(self, index: int) -> tuple[int, int]:
        """The map's pixels that are complete once this tile is in."""
        last = index == self.count - 1
        return self.map_span(index)[0], self.map_length if last else self.map_span(index + 1)[0]

    def contribution(self, index: int, values: np.ndarray) -> np.ndarray:
        """Fade the last axis of a tile's `values` into its neighbours, on the map's pixels."""
        if self.overlap:
            # Flat at both ends, so that the tile's least reliable pixels count for least.
            rise = np.sin((np.arange(self.overlap) + 0.5) / self.overlap * np.pi / 2) ** 2
            if index > 0:
                values[..., : self.overlap] *= rise.astype(np.float32)
            if index < self.count - 1:
                values[..., self.stride :] *= (1 - rise).astype(np.float32)
        return values if self.length == self.map_length else values @ self._resampling(index)

    def _resampling(self, index: int) -> np.ndarray:
        """Each map pixel's overlap with the network's: an area mean, or linear where finer."""
        scale = self.length / self.map_length
        centres = (np.arange(*self.map_span(index)) + 0.5) * scale
        half = max(scale, 1) / 2
        low, high = np.maximum(centres - half, 0), np.minimum(centres + half, self.length)
        edges = np.arange(*self.span(index))[:, None]
        shared = np.minimum(high, edges + 1) - np.maximum(low, edges)
        return (shared.clip(min=0) / (high - low)).astype(np.float32)


@dataclass(frozen=True)
class Layout:
    rows: Axis
    columns: Axis

    def window(self, row: int, first: int, last: int) -> Window:
        """The network's pixels under a run of tiles."""
        columns = self.columns.span(first)[0], self.columns.span(last)[1]
        return Window.from_slices(self.rows.span(row), columns)

    def map_window(self, row: int, column: int) -> Window:
        return Window.from_slices(self.rows.map_span(row), self.columns.map_span(column))

    def finished_window(self, row: int, column: int) -> Window:
        return Window.from_slices(self.rows.finished_span(row), self.columns.finished_span(column))

    def runs(self, longest: int, first_row: int = 0) -> Iterator[tuple[int, range]]:
        """Neighbouring tiles of one row, which are read together."""
        for row in range(first_row, self.rows.count):
            for column in range(0, self.columns.count, longest):
                yield row, range(column, min(column + longest, self.columns.count))

    def contribution(self, row: int, column: int, prediction: np.ndarray) -> np.ndarray:
        """A tile's share of the map. `prediction` is (class, row, column), and is overwritten."""
        across = self.columns.contribution(column, prediction)
        return self.rows.contribution(row, across.swapaxes(1, 2)).swapaxes(1, 2)


class Blender:
    """Adds contributions, which come row by row, and keeps only the strips that still overlap."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._from_left: np.ndarray | None = None
        self._from_above: dict[int, np.ndarray] = {}

    def add(self, row: int, column: int, contribution: np.ndarray) -> np.ndarray:
        """The finished values of `layout.finished_window(row, column)`."""
        window = self._layout.finished_window(row, column)
        if column > 0 and self._from_left is not None:
            contribution[:, :, : self._from_left.shape[2]] += self._from_left
        self._from_left = contribution[:, :, window.width :]
        strip = contribution[:, :, : window.width]
        if (above := self._from_above.get(column)) is not None:
            strip[:, : above.shape[1]] += above
        self._from_above[column] = strip[:, window.height :].copy()
        return strip[:, : window.height]
