"""The grid of a prepared image."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from affine import Affine
from rasterio.warp import transform as transform_points
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import DEGREES, parse_crs, utm_at
from tidewood.imagery.preparation.outline import Outline
from tidewood.imagery.resampling import bounds_on

# Of a pixel: an edge that is this near to a line of the grid lies on it.
_ON_THE_LINE = 1e-3


def lattice(grids: Sequence[Grid], crs: str | None, resolution: float | None) -> Grid:
    """A grid whose lines the output shares: unless told otherwise, those of the finest image."""
    sizes = [max(grid.ground_pixel_size()) for grid in grids]
    # Scale differs a little across UTM zones, which is no reason to prefer a later image.
    finest = next(grid for grid, size in zip(grids, sizes, strict=True) if size < 1.02 * min(sizes))
    target = parse_crs(crs) if crs else finest.crs
    if resolution is None and target == finest.crs:
        return finest
    if not crs and not target.is_projected:
        x, y = finest.transform @ (finest.width / 2, finest.height / 2)
        (longitude,), (latitude,) = transform_points(finest.crs, DEGREES, [x], [y])
        target = utm_at(longitude, latitude)
    if not target.is_projected:
        raise TidewoodError(
            "The output's CRS must be a projected one, such as a UTM zone, and {crs} is not.",
            crs=crs,
        )
    size = (resolution or float(f"{min(sizes):.2g}")) / target.linear_units_factor[1]
    return Grid(target, Affine.scale(size, -size), 1, 1)


def covering(
    lines: Grid, grids: Sequence[Grid], outline: Outline | None, step: int = 1
) -> tuple[Grid, shapely.Geometry | None]:
    """The part of `lines` that holds the grids within the outline, and the outline on it.

    It begins on a multiple of `step` pixels.
    """
    boxes = np.array([bounds_on(grid, lines) for grid in grids])
    if not np.isfinite(boxes).all():
        raise TidewoodError(
            "The images do not all lie where the output's CRS ({crs}) reaches; check that they "
            "show the same place, and their CRS.",
            crs=lines.crs.to_string(),
        )
    bounds, shape = (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)), None
    if outline:
        shape = outline.on(lines)
        covered = shape.intersection(shapely.union_all(shapely.box(*boxes.T)))
        if not covered.area:
            raise outline.misses_the_imagery()
        bounds = covered.bounds
    left, top = (math.floor(edge + _ON_THE_LINE) // step * step for edge in bounds[:2])
    right, bottom = (math.ceil(edge - _ON_THE_LINE) for edge in bounds[2:])
    if shape is not None:
        shape = shapely.transform(shape, lambda points: points - (left, top))
        shapely.prepare(shape)
    return lines.crop(Window(left, top, max(right - left, 1), max(bottom - top, 1))), shape
