"""The polygons that limit a map. A pixel is inside when its centre is."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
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
        # 0 unless the area reaches past the image.
        self.overhanging_hectares = float(whole_hectares)
        self._outline = covered
        shapely.prepare(covered)

    def touches(self, window: Window) -> bool:
        return bool(self._outline.intersects(_box(window)))

    def mask(self, window: Window) -> np.ndarray:
        shape = (window.height, window.width)
        if self._outline.contains(_box(window)):
            return np.ones(shape, bool)
        parts = shapely.get_parts(self._outline.intersection(_box(window)))
        # GDAL would also burn the lines and points where the outline only touches the window.
        parts = [part for part in parts if part.area > 0]
        if not parts:
            return np.zeros(shape, bool)
        corner = Affine.translation(window.col_off, window.row_off)
        return np.asarray(geometry_mask(parts, shape, corner, invert=True))


def _box(window: Window) -> shapely.Polygon:
    (top, bottom), (left, right) = window.toranges()
    return shapely.box(left, top, right, bottom)
