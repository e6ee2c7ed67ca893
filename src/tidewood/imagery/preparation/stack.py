"""Write named bands with the tags that let the reader take them back without guessing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.names import HEIGHT
from tidewood.imagery.raster_bands import PICTURE, REFLECTANCE_TAG, STORED
from tidewood.rasters import BLOCK, geotiff

NODATA = -32768
COUNTS_PER_REFLECTANCE = 10000
# Eighty Sentinel-2 tiles. More is almost always a stray image or a mistyped resolution.
MOST_PIXELS = 10_000_000_000

# Takes a window, its values (which it overwrites) and their validity.
Write = Callable[[Window, np.ndarray, np.ndarray], None]


@contextmanager
def stack_raster(
    path: Path, grid: Grid, bands: Sequence[str], kind: str, provenance: Mapping[str, object]
) -> Iterator[Write]:
    """Reflectance is stored in 16-bit counts, which are half the size and time of floats."""
    if grid.width * grid.height > MOST_PIXELS:
        raise TidewoodError(
            "The output would be {width} by {height} pixels, past the limit of 10 billion; check "
            "that the images lie together, or give a smaller --area.",
            width=grid.width,
            height=grid.height,
        )
    in_floats = kind == STORED or HEIGHT in bands
    factor = 1 if in_floats or kind == PICTURE else COUNTS_PER_REFLECTANCE
    low, high = (0, 255) if kind == PICTURE else (NODATA + 1, -NODATA - 1)
    profile: dict[str, object] = {"dtype": "int16", "nodata": NODATA, "predictor": 2}
    if in_floats:
        profile = {"dtype": "float32", "nodata": np.nan}

    def write(window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        if not in_floats:
            values *= np.float32(factor)
            values = np.rint(values, out=values).clip(low, high, out=values).astype(np.int16)
        if not valid.all():
            np.copyto(values, dataset.nodata, where=~valid, casting="unsafe")
        dataset.write(values, window=window)

    with geotiff(path, grid, provenance, BLOCK, count=len(bands), **profile) as dataset:
        dataset.descriptions = tuple(bands)
        dataset.scales = (1 / factor,) * len(bands)
        dataset.update_tags(**{REFLECTANCE_TAG: kind})
        yield write
