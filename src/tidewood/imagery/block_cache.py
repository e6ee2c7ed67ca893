"""Give GDAL's block cache the room to decode each strip or JPEG 2000 tile only once."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from rasterio.enums import Interleaving
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.io import DatasetReader

from tidewood.imagery.files import files_behind, open_raster

_OPTION = "GDAL_CACHEMAX"
# For the blocks that are written, or read from other files, between two uses of a strip.
SPARE_BYTES = 16 << 20
MOST_BYTES = 1 << 30


class StoredBlocks:
    """How a raster, or for a VRT its first source, is cut up on disk."""

    def __init__(self, dataset: DatasetReader, indexes: Sequence[int]) -> None:
        self._raster_width = dataset.width
        self._raster_height = dataset.height
        sources = [
            file
            for file in (files_behind(dataset) if dataset.driver == "VRT" else [])
            if not file.lower().endswith((".vrt", ".ovr", ".msk", ".xml"))
            and (file.startswith("/vsi") or os.path.exists(file))
        ]
        if sources:
            with open_raster(sources[0]) as source:
                self._measure(source, len(indexes))
        else:
            self._measure(dataset, len(indexes))

    def _measure(self, dataset: DatasetReader, bands: int) -> None:
        self._height, self._width = dataset.block_shapes[0]
        self._striped = self._width >= dataset.width
        if dataset.interleaving == Interleaving.pixel:  # one band's block brings all the others
            bands = max(bands, dataset.count)
        self._pixel_bytes = bands * np.dtype(dataset.dtypes[0]).itemsize

    def bytes_to_keep(self, width: float, height: float) -> int:
        """What windows of this size, read row by row, come back to."""
        if width >= self._raster_width or (not self._striped and self._height <= height):
            return 0
        rows = min((math.ceil(height / self._height) + 1) * self._height, self._raster_height)
        whole_row = rows * self._raster_width * self._pixel_bytes
        # A row of a very wide mosaic cannot be kept, but the tile that is being crossed can.
        return whole_row if whole_row < MOST_BYTES else rows * self._width * 2 * self._pixel_bytes


def reserve(size: int) -> None:
    if size and (wanted := min(size + SPARE_BYTES, MOST_BYTES)) > get_gdal_config(_OPTION):
        set_gdal_config(_OPTION, wanted)


@contextmanager
def restored() -> Iterator[None]:
    """Give back whatever was reserved inside."""
    before = get_gdal_config(_OPTION)
    try:
        yield
    finally:
        set_gdal_config(_OPTION, before)
