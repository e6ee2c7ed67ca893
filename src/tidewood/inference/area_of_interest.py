"""The polygons that limit a map. A pixel is inside when its centre is."""

import functools

import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import hectares_at
from tidewood.measure.placement import place, to_degrees
from tidewood.vectors import VectorSource, read_features


class AreaOfInterest:
    def __init__(self, source: VectorSource, grid: Grid) -> None:
        features = read_features(source)
        shapes = to_degrees(features.geometry.to_numpy(), features.crs, grid)
        placed = place(np.array([shapely.union_all(shapes)]), grid)
        covered, whole_hectares = placed.shapes[0], placed.overhanging_hectares[0]
        if covered.area == 0:
            raise TidewoodError(
                "No polygon in {path} overlaps the image; check the area of interest and the CRS "
                "of both layers.",
                path=source,
            )
        self.off_image_hectares = 0.0
        if whole_hectares:
            middle = np.array(covered.centroid.coords[0], int)
            on_image = covered.area * hectares_at(grid, middle[1:], middle[:1])[0]
            self.off_image_hectares = max(0.0, float(whole_hectares - on_image))
        self._width = grid.width
        self._strip = functools.lru_cache(maxsize=4)(self._cut_strip)
        self._outline = covered
        shapely.prepare(covered)

    def touches(self, window: Window) -> bool:
        return bool(self._outline.intersects(_box(window)))

    def mask(self, window: Window) -> np.ndarray:
        shape = (window.height, window.width)
        if self._outline.contains(_box(window)):
            return np.ones(shape, bool)
        if not self.touches(window):
            return np.zeros(shape, bool)
        rows, _ = window.toranges()
        parts = shapely.get_parts(shapely.intersection(self._strip(*rows), _box(window)))
        # GDAL would also burn the lines and points where the outline only touches the window.
        parts = [part for part in parts if part.area > 0]
        if not parts:
            return np.zeros(shape, bool)
        corner = Affine.translation(window.col_off, window.row_off)
        return np.asarray(geometry_mask(parts, shape, corner, invert=True))

    def _cut_strip(self, top: int, bottom: int) -> np.ndarray:
        """Cut once for a row of windows, so that each need not meet the whole outline."""
        parts = shapely.get_parts(self._outline)
        bounds = shapely.bounds(parts)
        near = parts[(bounds[:, 3] > top) & (bounds[:, 1] < bottom)]
        strip = shapely.box(0, top, self._width, bottom)
        return np.asarray(shapely.get_parts(shapely.intersection(near, strip)))


def _box(window: Window) -> shapely.Polygon:
    (top, bottom), (left, right) = window.toranges()
    return shapely.box(left, top, right, bottom)
