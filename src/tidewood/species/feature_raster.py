"""Open any raster of features, with the same band names for fitting and for mapping."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import rasterio

from tidewood.imagery import ImageSource, Scene, open_scene
from tidewood.imagery.discovery import describe
from tidewood.imagery.files import open_raster
from tidewood.imagery.names import plain
from tidewood.rasters import BLOCK


def open_features(
    source: ImageSource, names: Sequence[str] | None = None
) -> AbstractContextManager[Scene]:
    with rasterio.Env():
        bands = describe(source).bands
    # In a stack of two dates, "red_may" and "red_june" would both be called red.
    counts = Counter(band.name for band in bands)
    apart = {f"band{b.index}_{plain(b.label)}": b.index for b in bands if counts[b.name] > 1}
    return open_scene(replace(source, bands=source.bands or apart), names, log=False)


def has_small_blocks(source: ImageSource) -> bool:
    """Whether one tile can be read without decoding its neighbours, as strips would need."""
    with rasterio.Env(), open_raster(describe(source).bands[0].raster) as dataset:
        return bool(dataset.block_shapes[0][1] <= BLOCK)
