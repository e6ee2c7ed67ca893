"""Two maps on one grid, with each pixel's two classes packed into one number."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.classes import match_classes
from tidewood.measure.maps import ALIGNED_PIXELS, UNOBSERVED, Map, Values
from tidewood.measure.placement import covered_part
from tidewood.measure.tally import Hectares
from tidewood.rasters import OTHER

MOST_PAIRS = 20_000
_BITS = 31
_HALF = 1 << _BITS - 1

Pairs = NDArray[np.int64]


def pack(first: Values, second: Values) -> Pairs:
    """Below 2**62, and `UNOBSERVED` where either is."""
    pairs = first.astype(np.int64)
    pairs <<= _BITS
    pairs += second
    pairs += (_HALF << _BITS) + _HALF
    pairs[(first == UNOBSERVED) | (second == UNOBSERVED)] = UNOBSERVED
    return pairs


def unpack(pairs: Pairs) -> tuple[Pairs, Pairs]:
    mask = (1 << _BITS) - 1
    return (pairs >> _BITS & mask) - _HALF, (pairs & mask) - _HALF


def check_comparable(first: Map, second: Map, sums: Hectares) -> None:
    """`sums` is by pair. Refuses the maps whose numbering would give a false difference."""
    keys = [key for key in sums if key != UNOBSERVED]
    if not keys:
        raise _nothing_shared([first, second])
    found = [set(values.tolist()) for values in unpack(np.array(keys))]
    for each, values in zip((first, second), found, strict=True):
        if OTHER in each.nodata and len(values) == 1:
            raise TidewoodError(
                "{name} has one class and 0 as nodata, so it shows nowhere that the class is "
                "absent; name both values, as in 0=other,1=mangrove.",
                name=each.name,
            )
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
        part = covered_part(each.grid, grid)
        left, top, right, bottom = part.bounds if part.area >= 0.5 else (0, 0, 0, 0)
        left, top = math.floor(left + ALIGNED_PIXELS), math.floor(top + ALIGNED_PIXELS)
        right, bottom = math.ceil(right - ALIGNED_PIXELS), math.ceil(bottom - ALIGNED_PIXELS)
        if right <= left or bottom <= top:
            raise _nothing_shared(maps)
        grid = grid.crop(Window(left, top, right - left, bottom - top))
    return grid


def _nothing_shared(maps: Sequence[Map]) -> TidewoodError:
    return TidewoodError(
        "No ground is observed on all of {names}; choose maps of the same place, and check their "
        "CRS.",
        names=", ".join(each.name for each in maps),
    )
