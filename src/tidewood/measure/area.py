"""The area of pixels on the ellipsoid, in any CRS."""

import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rasterio import warp
from rasterio.crs import CRS
from rasterio.windows import Window

from tidewood.grid import Grid

if TYPE_CHECKING:
    import pyproj

SQUARE_METRES_PER_HECTARE = 10_000.0
# Pixel area changes so slowly that interpolating over this distance errs by about 1 in a million.
NODE_SPACING_METRES = 10_000.0
WGS84 = (6_378_137.0, 298.257_223_563)

Floats = NDArray[np.float64]
Indices = NDArray[np.integer]


@dataclass(frozen=True)
class Earth:
    """How a grid lies on the ellipsoid of its own datum, for work with polygons and points."""

    geographic: "pyproj.CRS"
    to_degrees: "pyproj.Transformer"
    geod: "pyproj.Geod"


@functools.lru_cache(maxsize=16)
def earth_of(grid: Grid) -> Earth:
    import pyproj  # Mapping needs only pixel areas, and starts faster without it.

    crs = pyproj.CRS.from_wkt(grid.crs.to_wkt())
    # Staying on the grid's datum avoids the jumps where one datum shift hands over to another.
    geographic: pyproj.CRS = pyproj.crs.GeographicCRS(datum=(crs.geodetic_crs or crs).datum)
    if crs.is_bound:  # It carries its own shift to WGS 84, which other layers need to reach it.
        geographic = pyproj.crs.BoundCRS(geographic, crs.target_crs, crs.coordinate_operation)
    to_degrees = pyproj.Transformer.from_crs(crs, geographic, always_xy=True, force_over=True)
    _, radius, inverse_flattening = _ellipsoid(grid.crs)
    return Earth(geographic, to_degrees, pyproj.Geod(a=radius, rf=inverse_flattening))


def pixel_hectares(grid: Grid, window: Window) -> Floats:
    """Each pixel's hectares, as an array of the window's shape. Windows agree where they meet."""
    at_nodes, weights = _interpolation(grid, window)
    if not np.isfinite(at_nodes).all():  # The corners of a world map lie off the Earth.
        rows, columns = np.indices((len(at_nodes), len(weights)), sparse=True)
        return np.nan_to_num(hectares_at(grid, rows + window.row_off, columns + window.col_off))
    return at_nodes @ weights.T


def run_hectares(grid: Grid, window: Window, starts: Indices, lengths: Indices) -> Floats:
    """The sums of `pixel_hectares` along stretches of rows, with `starts` counted through them."""
    at_nodes, weights = _interpolation(grid, window)
    is_sparse = 4 * len(starts) * at_nodes.shape[1] < window.width * window.height
    if not (is_sparse and np.isfinite(at_nodes).all()):
        before = np.r_[0, pixel_hectares(grid, window).cumsum()]
        return before[starts + lengths] - before[starts]
    rows = starts // window.width
    columns = starts - rows * window.width
    before = np.vstack([np.zeros_like(weights[0]), weights.cumsum(axis=0)])
    along = before.take(columns + lengths, axis=0) - before.take(columns, axis=0)
    return np.einsum("ij,ij->i", at_nodes.take(rows, axis=0), along)


def positions(grid: Grid, columns: ArrayLike, rows: ArrayLike) -> Floats:
    """x and y, in the grid's CRS."""
    pixels: Any = (columns, rows)  # Affine takes arrays, but is annotated for floats alone.
    return np.array(grid.transform @ pixels)


def grid_hectares(grid: Grid) -> float:
    coarse = grid.resized(min(grid.width, 64), min(grid.height, 64))
    return float(pixel_hectares(coarse, coarse.window).sum())


def hectares_at(grid: Grid, rows: Indices, columns: Indices) -> Floats:
    """The hectares of single pixels, from the two chords that cross each on the ellipsoid."""
    rows, columns = np.broadcast_arrays(rows, columns)
    left, right, top, bottom = _geocentric(
        grid,
        np.stack([rows + 0.5, rows + 0.5, rows, rows + 1]),
        np.stack([columns, columns + 1, columns + 0.5, columns + 0.5]),
    )
    return np.linalg.norm(np.cross(right - left, bottom - top), axis=-1) / SQUARE_METRES_PER_HECTARE


def _interpolation(grid: Grid, window: Window) -> tuple[Floats, Floats]:
    """Hectares in each of the window's rows at the nodes round it, and each column's weights."""
    left, top, width, height = map(int, window.flatten())
    step, at_nodes = _along_nodes(grid, top, height, max(grid.width, left + width))
    nodes, weights = _nodes(left, width, step, grid.width)
    return at_nodes[:, left // step : left // step + len(nodes)], weights


@functools.lru_cache(maxsize=16)
def _node_step(grid: Grid) -> int:
    return max(1, int(NODE_SPACING_METRES / max(grid.ground_pixel_size())))


@functools.lru_cache(maxsize=4)
def _along_nodes(grid: Grid, top: int, height: int, width: int) -> tuple[int, Floats]:
    """The step between nodes, and the hectares there, for all the windows that share the rows."""
    step = _node_step(grid)
    node_rows, weights = _nodes(top, height, step, grid.height)
    node_columns = np.arange(0, width - 1 + step, step).clip(max=width - 1)
    return step, weights @ hectares_at(grid, node_rows[:, None], node_columns[None, :])


@functools.lru_cache(maxsize=64)
def _nodes(start: int, count: int, step: int, size: int) -> tuple[Indices, Floats]:
    """The nodes around a run of pixels, and each pixel's linear weights on them."""
    pixels = np.arange(start, start + count)
    nodes = np.arange(start // step * step, pixels[-1] + step, step)
    nodes = np.minimum(nodes, max(size - 1, pixels[-1]))
    return nodes, np.column_stack([np.interp(pixels, nodes, unit) for unit in np.eye(len(nodes))])


@functools.lru_cache(maxsize=16)
def _ellipsoid(crs: CRS) -> tuple[CRS, float, float]:
    """Degrees with no datum, and so with no shift; the radius; and the inverse flattening."""
    stated = re.findall(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([^,]+),([^,\]]+)', crs.to_wkt())[0]
    radius, inverse_flattening = map(float, stated)
    if not inverse_flattening:  # Products on a sphere, such as MODIS, carry WGS 84 latitudes.
        return CRS.from_proj4(f"+proj=longlat +R={radius}"), *WGS84
    degrees = CRS.from_proj4(f"+proj=longlat +a={radius} +rf={inverse_flattening}")
    return degrees, radius, inverse_flattening


def _geocentric(grid: Grid, rows: Floats, columns: Floats) -> Floats:
    degrees, radius, inverse_flattening = _ellipsoid(grid.crs)
    squared_eccentricity = (2 - 1 / inverse_flattening) / inverse_flattening
    points = _transformed(grid.crs, degrees, *positions(grid, columns.ravel(), rows.ravel()))
    longitude, latitude = np.radians(points).reshape(2, *rows.shape)
    with np.errstate(invalid="ignore"):
        normal = radius / np.sqrt(1 - squared_eccentricity * np.sin(latitude) ** 2)
        from_axis = normal * np.cos(latitude)
        above_equator = normal * (1 - squared_eccentricity) * np.sin(latitude)
        return np.stack(
            [from_axis * np.cos(longitude), from_axis * np.sin(longitude), above_equator], axis=-1
        )


def _transformed(source: CRS, target: CRS, x: Floats, y: Floats) -> Floats:
    """Not finite for points off the Earth, one of which makes GDAL give up on them all."""
    try:
        return np.array(warp.transform(source, target, x, y))
    except Exception:  # GDAL's error classes are private to rasterio
        if len(x) == 1:
            return np.full((2, 1), np.nan)
    halves = zip(np.array_split(x, 2), np.array_split(y, 2), strict=True)
    return np.hstack([_transformed(source, target, *half) for half in halves])
