"""Two maps on one grid, with each pixel's two classes packed into one number."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.classes import check_shows_absence, match_classes
from tidewood.measure.maps import ALIGNED_PIXELS, LARGEST_CLASS, UNOBSERVED, Map, read_runs
from tidewood.measure.runs import Runs
from tidewood.measure.tally import Hectares
from tidewood.rasters import OTHER

MOST_PAIRS = 20_000
_BITS = LARGEST_CLASS.bit_length()

Pairs = NDArray[np.int64]


def read_pairs(first: Map, second: Map, window: Window) -> Runs:
    """Below 2**62, and `UNOBSERVED` where either map is."""
    high, low = read_runs([first, second], window)
    pairs = (high.values.astype(np.int64) + LARGEST_CLASS << _BITS) + low.values + LARGEST_CLASS
    pairs[(high.values == UNOBSERVED) | (low.values == UNOBSERVED)] = UNOBSERVED
    return high.holding(pairs)


def unpack(pairs: Pairs) -> tuple[Pairs, Pairs]:
    mask = (1 << _BITS) - 1
    return (pairs >> _BITS & mask) - LARGEST_CLASS, (pairs & mask) - LARGEST_CLASS


def check_comparable(first: Map, second: Map, sums: Hectares) -> None:
    """`sums` is by pair. Refuses the maps whose numbering would give a false difference."""
    keys = [key for key in sums if key != UNOBSERVED]
    if not keys:
        raise _nothing_shared([first, second])
    found = [set(values.tolist()) for values in unpack(np.array(keys))]
    for each, values in zip((first, second), found, strict=True):
        check_shows_absence(each, values)
    in_first, in_second = (values - {OTHER} for values in found)
    if not first.legend and in_first and in_second and not in_first & in_second:
        raise TidewoodError(
            "{first} and {second} have no class number in common; name the classes of both, "
            "as in 1=mangrove and 255=mangrove.",
            first=first.name,
            second=second.name,
        )


def aligned(maps: Sequence[Map]) -> list[Map]:
    """The maps with one legend and one grid. The first leads in both."""
    grid = _shared_grid(maps)
    return [each.on(grid) for each in match_classes(maps)]


def _shared_grid(maps: Sequence[Map]) -> Grid:
    """The ground that all the maps reach, in the pixels of the finest; the first wins a tie."""
    sizes = [math.prod(each.grid.ground_pixel_size()) for each in maps]
    finest = next(each for each, size in zip(maps, sizes, strict=True) if size < 1.1 * min(sizes))
    grid = finest.grid
    for each in maps:
        left, top, right, bottom = _covered_pixels(each, grid)
        if right <= left or bottom <= top:
            raise _nothing_shared(maps)
        grid = grid.crop(Window(left, top, right - left, bottom - top))
    return grid


def _covered_pixels(source: Map, grid: Grid) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the part of `grid` that the map reaches."""
    if offset := source.offset_of(grid):
        right, bottom = source.grid.width - offset[0], source.grid.height - offset[1]
        left, top = max(0, -offset[0]), max(0, -offset[1])
        return left, top, min(grid.width, right), min(grid.height, bottom)
    from tidewood.measure.placement import covered_part  # It loads the geometry libraries.

    part = covered_part(source.grid, grid)
    bounds = part.bounds if part.area >= 0.5 else (0, 0, 0, 0)
    left, top = (math.floor(side + ALIGNED_PIXELS) for side in bounds[:2])
    right, bottom = (math.ceil(side - ALIGNED_PIXELS) for side in bounds[2:])
    return left, top, right, bottom


def _nothing_shared(maps: Sequence[Map]) -> TidewoodError:
    return TidewoodError(
        "No ground is observed on all of {names}; choose maps of the same place, and check their "
        "CRS.",
        names=", ".join(each.name for each in maps),
    )
