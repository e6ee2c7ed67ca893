"""The exact share of each pixel that a polygon covers.

Each piece of an edge adds its height to all the pixels to its right, and a part of it to its own.
Rising and falling edges cancel outside the polygon, so a running sum along a row gives the cover.
"""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from tidewood.measure.area import Floats

X, Y = 0, 1


def edges_of(polygons: shapely.Geometry) -> Floats:
    """(edge, end, axis) of valid polygons, with holes running against their shells."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(polygons)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    counted = (ring[1:] == ring[:-1]) & (points[1:, Y] != points[:-1, Y])
    return np.stack([points[:-1][counted], points[1:][counted]], axis=1)


class StripCover:
    """A polygon's cover of the pixel rows from `top` to `bottom`. Edges are in pixel units."""

    def __init__(self, edges: Floats, top: int, bottom: int) -> None:
        heights = edges[:, :, Y]
        near = edges[(heights.max(axis=1) > top) & (heights.min(axis=1) < bottom)]
        pieces, rows, _ = _cut(near, Y, top, bottom)
        pieces, columns, origin = _cut(pieces, X)
        rows = rows[origin]
        rise = pieces[:, 1, Y] - pieces[:, 0, Y]
        passed_on = rise * (pieces[:, :, X].mean(axis=1) - columns)
        self._rows = np.concatenate([rows, rows])
        self._columns = np.concatenate([columns, columns + 1])
        self._steps = np.concatenate([rise - passed_on, passed_on])
        self.left, self.right = (columns.min(), columns.max() + 1) if len(rows) else (0, 0)
        self._top, self._bottom = (rows.min(), rows.max() + 1) if len(rows) else (0, 0)

    def within(self, window: Window) -> tuple[tuple[slice, slice], Floats]:
        """The part of a window that the polygon reaches, and its cover there, from 0 to 1."""
        left = max(self.left, window.col_off)
        right = min(self.right, window.col_off + window.width)
        height, width = self._bottom - self._top, right - left
        kept = self._columns < right
        cells = (self._rows[kept] - self._top) * width + (self._columns[kept] - left).clip(0)
        cover = np.bincount(cells, self._steps[kept], height * width).astype(float, copy=False)
        cover = cover.reshape(height, width)
        np.abs(np.cumsum(cover, axis=1, out=cover), out=cover)
        rows = slice(self._top - window.row_off, self._bottom - window.row_off)
        return (rows, slice(left - window.col_off, right - window.col_off)), cover


def _cut(
    edges: Floats, axis: int, low: float = -math.inf, high: float = math.inf
) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """Cut edges at whole numbers on one axis: the pieces, their cells and the edges they are of."""
    along = edges[:, :, axis]
    first = np.maximum(np.floor(along.min(axis=1)), low).astype(np.intp)
    counts = (np.minimum(np.ceil(along.max(axis=1)), high).astype(np.intp) - first).clip(1)
    origin = np.repeat(np.arange(len(edges)), counts)
    cells = np.arange(len(origin)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    along, start = along[origin], edges[origin, :1]
    length = along[:, 1:] - along[:, :1]
    reached = along.clip(cells[:, None], cells[:, None] + 1) - along[:, :1]
    whole = np.tile([0.0, 1.0], (len(origin), 1))
    shares = np.divide(reached, length, out=whole, where=length != 0)
    return start + shares[:, :, None] * (edges[origin, 1:] - start), cells, origin
