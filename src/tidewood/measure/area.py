"""The area of pixels on the ellipsoid, in any CRS."""

import functools
from dataclasses import dataclass

import numpy as np
import pyproj
from numpy.typing import NDArray
from rasterio.windows import Window

from tidewood.grid import Grid

SQUARE_METRES_PER_HECTARE = 10_000.0
# Pixel area changes so slowly that interpolating over this distance errs by under 1 in a million.
NODE_SPACING_METRES = 5_000.0

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Earth:
    """How a grid lies on the ellipsoid of its own datum."""

    geographic: pyproj.CRS
    to_degrees: pyproj.Transformer
    geod: pyproj.Geod
    node_step: int


@functools.lru_cache(maxsize=16)
def earth_of(grid: Grid) -> Earth:
    step = max(1, int(NODE_SPACING_METRES / max(grid.ground_pixel_size())))
    crs = pyproj.CRS.from_wkt(grid.crs.to_wkt())
    # Staying on the grid's datum avoids the jumps where one datum shift hands over to another.
    geographic = pyproj.crs.GeographicCRS(datum=crs.geodetic_crs.datum)
    if crs.is_bound:  # It carries its own shift to WGS 84, which other layers need to reach it.
        geographic = pyproj.crs.BoundCRS(geographic, crs.target_crs, crs.coordinate_operation)
    to_degrees = pyproj.Transformer.from_crs(crs, geographic, always_xy=True, force_over=True)
    geod = crs.get_geod()
    # Products on a sphere, such as MODIS, carry WGS 84 latitudes.
    return Earth(geographic, to_degrees, pyproj.Geod(ellps="WGS84") if geod.sphere else geod, step)


def pixel_hectares(grid: Grid, window: Window) -> Floats:
    """Each pixel's hectares, as an array of the window's shape. Windows agree where they meet."""
    step = earth_of(grid).node_step
    rows = np.arange(int(window.height)) + int(window.row_off)
    columns = np.arange(int(window.width)) + int(window.col_off)
    node_rows, row_weights = _nodes(rows, step, grid.height)
    node_columns, column_weights = _nodes(columns, step, grid.width)
    at_nodes = hectares_at(grid, node_rows[:, None], node_columns[None, :])
    if not np.isfinite(at_nodes).all():  # The corners of a world map lie off the Earth.
        return np.nan_to_num(hectares_at(grid, rows[:, None], columns[None, :]))
    return row_weights @ at_nodes @ column_weights.T


def hectares_at(grid: Grid, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> Floats:
    """The hectares of single pixels, from the two chords that cross each on the ellipsoid."""
    rows, columns = np.broadcast_arrays(rows, columns)
    left, right, top, bottom = _geocentric(
        grid,
        np.stack([rows + 0.5, rows + 0.5, rows, rows + 1]),
        np.stack([columns, columns + 1, columns + 0.5, columns + 0.5]),
    )
    return np.linalg.norm(np.cross(right - left, bottom - top), axis=-1) / SQUARE_METRES_PER_HECTARE


def _nodes(pixels: NDArray[np.integer], step: int, size: int) -> tuple[NDArray[np.integer], Floats]:
    """The nodes around a run of pixels, and each pixel's linear weights on them."""
    nodes = np.arange(pixels[0] // step * step, pixels[-1] + step, step)
    nodes = np.unique(np.minimum(nodes, max(size - 1, pixels[-1])))
    return nodes, np.column_stack([np.interp(pixels, nodes, unit) for unit in np.eye(len(nodes))])


def _geocentric(grid: Grid, rows: Floats, columns: Floats) -> Floats:
    earth = earth_of(grid)
    longitude, latitude = np.radians(earth.to_degrees.transform(*grid.transform @ (columns, rows)))
    with np.errstate(invalid="ignore"):
        normal = earth.geod.a / np.sqrt(1 - earth.geod.es * np.sin(latitude) ** 2)
        from_axis = normal * np.cos(latitude)
        above_equator = normal * (1 - earth.geod.es) * np.sin(latitude)
        return np.stack(
            [from_axis * np.cos(longitude), from_axis * np.sin(longitude), above_equator], axis=-1
        )
