"""Windows spread over a raster, cut along its blocks so that none is decoded for a few pixels."""

import math
from collections.abc import Iterator

import numpy as np
from rasterio.coords import BoundingBox
from rasterio.io import DatasetReader
from rasterio.windows import Window, from_bounds

from tidewood.grid import Grid

LEAST_PIXELS = 1 << 14
MOST_PIXELS = 1 << 20
# Steps of this share of the way round never bunch up.
_GOLDEN = (math.sqrt(5) - 1) / 2


def spread_order(count: int) -> list[int]:
    """The numbers below `count`, in an order whose every beginning is well spread."""
    return list(np.argsort((np.arange(count) * _GOLDEN + 0.5) % 1).tolist())


def spread_windows(dataset: DatasetReader) -> Iterator[Window]:
    """Windows that cover the raster once, well spread."""
    height, width = dataset.block_shapes[0]
    width = min(width, dataset.width)
    height = min(height * math.ceil(LEAST_PIXELS / (height * width)), MOST_PIXELS // width + 1)
    across, down = math.ceil(dataset.width / width), math.ceil(dataset.height / height)
    for position in spread_order(across * down):
        top, left = position // across * height, position % across * width
        yield Window(left, top, min(width, dataset.width - left), min(height, dataset.height - top))


def windows_within(bounds: BoundingBox, grid: Grid, side: int = 48) -> Iterator[Window]:
    """Three small windows along the diagonal of a tile."""
    left, top, width, height = from_bounds(*bounds, grid.transform).flatten()
    for share in (0.15, 0.5, 0.85):
        corner = int(left + share * max(width - side, 0)), int(top + share * max(height - side, 0))
        yield Window(*corner, int(min(side, width)), int(min(side, height)))
