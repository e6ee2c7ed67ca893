"""The ground that an output is clipped to. A pixel is inside when its centre is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.features import geometry_mask
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import DEGREES, utm_at
from tidewood.imagery.resampling import source_positions
from tidewood.vectors import LONGEST_EDGE_METRES, METRES_PER_DEGREE, VectorSource, read_polygons

# West, south, east and north, in degrees.
Extent = tuple[float, float, float, float]
_LONGITUDE_AND_LATITUDE = Grid(DEGREES, Affine.identity(), 1, 1)


@dataclass(frozen=True)
class Outline:
    source: VectorSource | Extent

    @property
    def file(self) -> Path | None:
        return self.source.path if isinstance(self.source, VectorSource) else None

    def utm(self) -> CRS:
        longitudes, latitudes = shapely.get_coordinates(self.on(_LONGITUDE_AND_LATITUDE)).T
        # As a direction, so that Fiji's two sides do not average to Greenwich.
        middle = np.angle(np.exp(1j * np.radians(longitudes)).mean(), deg=True)
        return utm_at(float(middle), float(latitudes.mean()))

    def on(self, grid: Grid) -> shapely.Geometry:
        """In the pixels of `grid`, without the polygons that its CRS cannot reach."""
        if isinstance(self.source, VectorSource):
            polygons = np.asarray(read_polygons(self.source, grid.crs).geometry)
            given = Grid(grid.crs, Affine.identity(), 1, 1)
        else:
            west, south, east, north = self.source
            box = shapely.box(west, south, east + 360 * (east < west), north)
            polygons = np.array([box.segmentize(LONGEST_EDGE_METRES / METRES_PER_DEGREE)])
            given = _LONGITUDE_AND_LATITUDE
        points, owners = shapely.get_coordinates(polygons, return_index=True)
        points = np.column_stack(source_positions(given, grid, *points.T))
        lost = np.isin(np.arange(len(polygons)), owners[~np.isfinite(points).all(axis=1)])
        reached = shapely.set_coordinates(polygons[~lost], points[~lost[owners]])
        shape = shapely.union_all(
            shapely.make_valid(reached, method="structure", keep_collapsed=False)
        )
        shapely.prepare(shape)
        return shape

    def misses_the_imagery(self) -> TidewoodError:
        return TidewoodError(
            "The area {area} does not overlap the imagery; check the area and the CRS of both.",
            area=str(self.source),
        )


def inside(shape: shapely.Geometry, window: Window, all_touched: bool = False) -> np.ndarray:
    """The pixels of `window` that a shape from `Outline.on` covers."""
    (top, bottom), (left, right) = window.toranges()
    box, size = shapely.box(left, top, right, bottom), (bottom - top, right - left)
    if shape.contains(box):
        return np.ones(size, bool)
    parts = shapely.get_parts(shape.intersection(box)) if shape.intersects(box) else []
    if not (parts := [part for part in parts if part.area > 0]):
        return np.zeros(size, bool)
    corner = Affine.translation(left, top)
    return np.asarray(geometry_mask(parts, size, corner, all_touched, invert=True))


def windows_inside(
    windows: Sequence[Window], shape: shapely.Geometry | None
) -> Iterator[tuple[Window, np.ndarray]]:
    """Each window that the shape reaches, with the pixels that it covers. Reports progress."""
    for done, window in enumerate(windows):
        feedback.progress(done / len(windows))
        within = inside(shape, window) if shape else np.ones((window.height, window.width), bool)
        if within.any():
            yield window, within
