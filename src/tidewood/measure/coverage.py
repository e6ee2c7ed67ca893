"""The exact share of each pixel that polygons cover, as spans along rows.

Each piece of an edge adds its height to all the pixels to its right, and a part of it to its own.
Rising and falling edges cancel outside a polygon, so a running sum along a row gives the cover.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from tidewood.measure.area import Floats, Indices
from tidewood.measure.placement import Shapes

# Running sums leave traces of about 1e-14 outside a polygon.
SMALLEST_COVER = 1e-10


class Spans(NamedTuple):
    """Stretches of a row, from `starts` up to `ends`, whose pixels one shape covers alike."""

    shapes: Indices
    rows: Indices
    starts: Indices
    ends: Indices
    covers: Floats

    def take(self, kept: Indices) -> "Spans":
        return Spans._make(column[kept] for column in self)

    def by_block(self, size: int) -> Iterator[tuple[int, "Spans"]]:
        """Where each block of `size` columns starts, and its spans, counted from there."""
        first = self.starts // size
        origin, blocks = ranges(first, (self.ends - 1) // size + 1 - first)
        order = np.argsort(blocks.astype(np.min_scalar_type(blocks.max(initial=0))), kind="stable")
        for part in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
            if len(part):
                left, spans = int(blocks[part[0]]) * size, self.take(origin[part])
                starts, ends = (spans.starts - left).clip(0), (spans.ends - left).clip(max=size)
                yield left, spans._replace(starts=starts, ends=ends)


class Outlines:
    """The edges of valid polygons, in pixel units and at or right of column 0."""

    def __init__(self, shapes: Shapes) -> None:
        polygons, shape = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
        rings, polygon = shapely.get_rings(polygons, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        x, y = points.T
        first = np.flatnonzero((ring[1:] == ring[:-1]) & (y[1:] != y[:-1]))
        self._shapes = shape[polygon[ring[first]]]
        self._signs = np.sign(y[first + 1] - y[first])
        upper, lower = first + (self._signs < 0), first + (self._signs > 0)
        self._x, self._tops, self._bottoms = x[upper], y[upper], y[lower]
        self._runs = x[lower] - x[upper]

    def spans(self, top: int, bottom: int) -> Spans:
        """In the rows from `top` up to `bottom`, which are counted from `top`."""
        edges = np.flatnonzero((self._bottoms > top) & (self._tops < bottom))
        origin, rows, above, below = _cut(
            self._tops[edges].clip(top), self._bottoms[edges].clip(max=bottom)
        )
        edges = edges[origin]
        x, tops = self._x[edges], self._tops[edges]
        slopes = self._runs[edges] / (self._bottoms[edges] - tops)
        ends = [(x + (y - tops) * slopes).clip(0) for y in (above, below)]
        low, high = np.minimum(*ends), np.maximum(*ends)
        origin, columns, left, right = _cut(low, high)
        widths = (high - low)[origin]
        rises = ((below - above) * self._signs[edges])[origin]
        rises *= np.divide(right - left, widths, out=np.ones(len(widths)), where=widths > 0)
        passed_on = rises * ((left + right) / 2 - columns)
        return _swept(self._shapes[edges][origin], rows[origin] - top, columns, rises, passed_on)


def ranges(firsts: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """Many ranges end to end: which range each number is of, and the numbers."""
    origin = np.repeat(np.arange(len(counts)), counts)
    return origin, np.arange(len(origin)) + (firsts + counts - np.cumsum(counts))[origin]


def _cut(low: Floats, high: Floats) -> tuple[Indices, Indices, Floats, Floats]:
    """Cut intervals at whole numbers: each piece's interval, its cell and its two ends."""
    first = low.astype(np.intp)
    origin, cells = ranges(first, (np.ceil(high).astype(np.intp) - first).clip(1))
    return origin, cells, np.maximum(low[origin], cells), np.minimum(high[origin], cells + 1)


def _swept(
    shapes: Indices, rows: Indices, columns: Indices, rises: Floats, passed_on: Floats
) -> Spans:
    """A span for each pixel that an edge crosses, and one for the stretch up to the next."""
    keys = (shapes * (rows.max(initial=0) + 1) + rows) * (columns.max(initial=0) + 1) + columns
    order = np.argsort(keys)
    lasts = np.flatnonzero(np.diff(keys[order], append=-1))
    after = np.cumsum(rises[order])[lasts]
    within = after - np.add.reduceat(passed_on[order], np.r_[0, lasts + 1][:-1])
    shapes, rows, columns = (values[order[lasts]] for values in (shapes, rows, columns))
    spans = Spans(
        np.tile(shapes, 2),
        np.tile(rows, 2),
        np.concatenate([columns, columns + 1]),
        np.concatenate([columns + 1, np.roll(columns, -1)]),
        np.abs(np.concatenate([within, after])),
    )
    return spans.take(np.flatnonzero((spans.covers > SMALLEST_COVER) & (spans.ends > spans.starts)))
