"""Write named bands with the tags that let the reader take them back without guessing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.io import DatasetWriter

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.names import HEIGHT, REFLECTIVE
from tidewood.imagery.raster_bands import PICTURE, REFLECTANCE_TAG, STORED
from tidewood.rasters import BLOCK, geotiff

NODATA = -32768
COUNTS_PER_REFLECTANCE = 10000
# Eighty Sentinel-2 tiles. More is almost always a stray image or a mistyped resolution.
MOST_PIXELS = 10_000_000_000


@dataclass(frozen=True)
class Stack:
    dataset: DatasetWriter
    factor: int
    limits: tuple[int, int] | None  # None for floats

    def stored(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """What to write for these values, which it overwrites. Any thread may call it."""
        hidden = None if valid.all() else ~valid
        stored = np.empty(values.shape, np.int16) if self.limits else values
        for plane, out in zip(values, stored, strict=True):
            if self.limits:
                plane *= np.float32(self.factor)
                np.rint(plane.clip(*self.limits, out=plane), out=out, casting="unsafe")
            if hidden is not None:
                np.copyto(out, NODATA if self.limits else np.nan, where=hidden)
        return stored


@contextmanager
def stack_raster(
    path: Path, grid: Grid, bands: Sequence[str], kind: str, provenance: Mapping[str, object]
) -> Iterator[Stack]:
    """Reflectance is stored in 16-bit counts, which are half the size and time of floats."""
    if grid.width * grid.height > MOST_PIXELS:
        raise TidewoodError(
            "The output would be {width} by {height} pixels, past the limit of 10 billion; check "
            "that the images lie together, or give a smaller --area.",
            width=grid.width,
            height=grid.height,
        )
    beyond_light = HEIGHT in bands if kind == PICTURE else not set(bands) <= set(REFLECTIVE)
    in_floats = kind == STORED or beyond_light
    factor = 1 if in_floats or kind == PICTURE else COUNTS_PER_REFLECTANCE
    limits = (0, 255) if kind == PICTURE else (NODATA + 1, -NODATA - 1)
    profile: dict[str, object] = {"dtype": "int16", "nodata": NODATA, "predictor": 2}
    if in_floats:
        profile = {"dtype": "float32", "nodata": np.nan}

    with geotiff(path, grid, provenance, BLOCK, count=len(bands), **profile) as dataset:
        dataset.descriptions = tuple(bands)
        dataset.scales = (1 / factor,) * len(bands)
        dataset.update_tags(**{REFLECTANCE_TAG: kind})
        yield Stack(dataset, factor, None if in_floats else limits)
