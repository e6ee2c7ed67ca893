"""Where a raster's pixels lie on the Earth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.warp import transform as transform_points
from rasterio.windows import Window

from tidewood.errors import TidewoodError

_GEOCENTRIC = CRS.from_epsg(4978)


@dataclass(frozen=True)
class Grid:
    crs: CRS
    transform: Affine
    width: int
    height: int

    @classmethod
    def of(cls, dataset: DatasetReader) -> "Grid":
        """The grid of an open raster, which must be georeferenced."""
        return cls.checked(dataset.name, dataset.crs, dataset.transform, *dataset.shape[::-1])

    @classmethod
    def checked(
        cls, name: str, crs: CRS | None, transform: Affine, width: int, height: int
    ) -> "Grid":
        if not crs or not (crs.is_geographic or crs.is_projected):
            raise TidewoodError(
                "{path} has no coordinate reference system, so its hectares are unknown; "
                "set the layer's CRS in QGIS or pass --crs.",
                path=name,
            )
        if transform.is_identity or transform.is_degenerate:
            raise TidewoodError(
                "{path} has no position on the ground; georeference it first.", path=name
            )
        return cls(crs, transform, width, height)

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def windows(self, size: int) -> Iterator[Window]:
        """Square windows that cover the grid once, row by row; the last ones are cut short."""
        for row in range(0, self.height, size):
            for column in range(0, self.width, size):
                yield Window(
                    column, row, min(size, self.width - column), min(size, self.height - row)
                )

    def crop(self, window: Window) -> "Grid":
        shifted = self.transform @ Affine.translation(window.col_off, window.row_off)
        return Grid(self.crs, shifted, int(window.width), int(window.height))

    def resized(self, width: int, height: int) -> "Grid":
        """The same ground, cut into another number of pixels."""
        scale = Affine.scale(self.width / width, self.height / height)
        return Grid(self.crs, self.transform @ scale, width, height)

    def ground_pixel_size(self) -> tuple[float, float]:
        """Width and height of the central pixel in metres on the ground, whatever the CRS."""
        column, row = self.width / 2, self.height / 2
        corners = [
            self.transform @ p for p in ((column, row), (column + 1, row), (column, row + 1))
        ]
        xs, ys = zip(*corners, strict=True)
        try:
            points = np.array(transform_points(self.crs, _GEOCENTRIC, xs, ys, [0.0] * 3)).T
        except Exception as error:  # GDAL's error classes are private to rasterio
            raise self._off_the_earth() from error
        across, down = math.dist(points[0], points[1]), math.dist(points[0], points[2])
        if not (math.isfinite(across * down) and across * down > 0):
            raise self._off_the_earth()
        return across, down

    def _off_the_earth(self) -> TidewoodError:
        return TidewoodError(
            "The raster's coordinates do not fit its CRS ({crs}); set the right CRS on the layer "
            "or pass --crs.",
            crs=self.crs.to_string(),
        )
