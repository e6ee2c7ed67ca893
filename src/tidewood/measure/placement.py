"""Put polygons from any CRS onto a grid, on either side of the antimeridian."""

from dataclasses import dataclass

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import NDArray

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import SQUARE_METRES_PER_HECTARE, Floats, earth_of, positions
from tidewood.vectors import LONGEST_EDGE_METRES, METRES_PER_DEGREE

TURN = 360.0
# Reprojection moves a point by far less, so a zone drawn on the map's edge counts as inside.
EDGE_PIXELS = 1e-3

Shapes = NDArray[np.object_]


@dataclass(frozen=True)
class Placed:
    shapes: Shapes  # valid, cut to the grid, in pixel units
    # Of each polygon that reaches past the grid, its whole area; 0 for the others.
    overhanging_hectares: Floats


def place(in_degrees: Shapes, grid: Grid) -> Placed:
    """Takes what `to_degrees` gives."""
    earth = earth_of(grid)
    near, cut = _near_grid(in_degrees, grid)

    def to_pixels(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return ~grid.transform @ earth.to_degrees.transform(x, y, direction="INVERSE")

    pixels = _repaired(shapely.transform(near, to_pixels, interleaved=False))
    frame = shapely.box(0, 0, grid.width, grid.height)
    beyond = cut | ~_within(pixels, frame.buffer(EDGE_PIXELS).bounds)
    crossing = ~_within(pixels, frame.bounds)
    pixels[crossing] = _polygons_only(shapely.intersection(pixels[crossing], frame))
    hectares = np.zeros(len(in_degrees))
    hectares[beyond] = [
        abs(earth.geod.geometry_area_perimeter(shape)[0]) / SQUARE_METRES_PER_HECTARE
        for shape in shapely.orient_polygons(in_degrees[beyond])
    ]
    return Placed(pixels, hectares)


def to_degrees(shapes: Shapes, crs: pyproj.CRS, grid: Grid) -> Shapes:
    """Valid polygons in longitude and latitude on the grid's datum, whole across 180 degrees."""
    shapes = np.where(shapely.is_missing(shapes), shapely.Polygon(), shapes)
    transformer = pyproj.Transformer.from_crs(crs, earth_of(grid).geographic, always_xy=True)
    unit = crs.axis_info[0].unit_conversion_factor
    if crs.is_geographic:
        _check_on_earth(shapes)
        shapes, unit = _unwrapped(shapes), METRES_PER_DEGREE
    dense = shapely.segmentize(_repaired(shapes), LONGEST_EDGE_METRES / unit)
    in_degrees = shapely.transform(dense, transformer.transform, interleaved=False)
    _check_on_earth(in_degrees)
    return _repaired(_beside(_unwrapped(in_degrees), _middle_longitude(grid)))


def point_pixels(x: Floats, y: Floats, crs: pyproj.CRS, grid: Grid) -> Floats:
    """Columns and rows on the grid; not finite for a point with no position."""
    earth = earth_of(grid)
    to_earth = pyproj.Transformer.from_crs(crs, earth.geographic, always_xy=True)
    longitude, latitude = to_earth.transform(x, y)
    with np.errstate(invalid="ignore"):
        longitude = longitude - TURN * np.round((longitude - _middle_longitude(grid)) / TURN)
        placed = earth.to_degrees.transform(longitude, latitude, direction="INVERSE")
        return np.array(~grid.transform @ placed)


def _middle_longitude(grid: Grid) -> float:
    """It may pass 180."""
    middle = grid.transform @ (grid.width / 2, grid.height / 2)
    return float(earth_of(grid).to_degrees.transform(*middle)[0])


def degree_bounds(grid: Grid) -> tuple[float, float, float, float]:
    """West, south, east and north; east passes 180 where the grid does."""
    lattice = np.meshgrid(np.linspace(0, grid.width, 33), np.linspace(0, grid.height, 33))
    points = np.array(earth_of(grid).to_degrees.transform(*positions(grid, *lattice)))
    points = points[:, np.isfinite(points).all(axis=0)]
    return (*points.min(axis=1), *points.max(axis=1))


def covered_part(of: Grid, on: Grid) -> shapely.Geometry:
    """The part of grid `on`, in its pixels, that the other grid covers."""
    outline = _moved(shapely.box(0, 0, of.width, of.height), of.transform)
    # Cut up, the long sides of a world map are not mistaken for a step across 180 degrees.
    outline = outline.segmentize(outline.length / 16)
    crs = pyproj.CRS.from_wkt(of.crs.to_wkt())
    return place(to_degrees(np.array([outline]), crs, on), on).shapes[0]


def _near_grid(shapes: Shapes, grid: Grid) -> tuple[Shapes, NDArray[np.bool_]]:
    """Drop what lies far off, where the projection fails, and say which shapes lost a part."""
    west, south, east, north = degree_bounds(grid)
    margin = 0.05 * max(east - west, north - south)
    south, north = max(south - margin, min(south, -89)), min(north + margin, max(north, 89))
    region = shapely.box(west - margin, south, east + margin, north)
    near, cut = shapes.copy(), np.zeros(len(shapes), bool)
    unsettled = ~_within(shapes, region.bounds) | (east - west > TURN / 2)
    for index in np.flatnonzero(unsettled):
        copies = [_moved(shapes[index], Affine.translation(x, 0)) for x in (-TURN, 0, TURN)]
        kept = shapely.union_all(_polygons_only(shapely.intersection(copies, region)))
        cut[index] = kept.area < shapes[index].area * (1 - 1e-9)
        near[index] = kept.segmentize(LONGEST_EDGE_METRES / METRES_PER_DEGREE)
    return near, cut


def _unwrapped(shapes: Shapes) -> Shapes:
    """Read a step from 179 to -179 degrees as 2 degrees east, not 358 west."""
    shapes = shapes.copy()
    bounds = shapely.bounds(shapes)
    for index in np.flatnonzero(bounds[:, 2] - bounds[:, 0] > TURN / 2):
        parts = shapely.get_parts(shapely.get_parts(shapes[index]))
        polygons = [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
        shapes[index] = shapely.MultiPolygon([_unwrapped_polygon(part) for part in polygons])
    return shapes


def _beside(shapes: Shapes, longitude: float) -> Shapes:
    """Beside 179 degrees, write -179 as 181, so that polygons on the same ground overlap."""
    far = ~_within(shapes, (longitude - TURN / 2, -np.inf, longitude + TURN / 2, np.inf))
    for index in np.flatnonzero(far):
        parts = shapely.get_parts(_polygons_only(shapes[[index]]))
        turns = ((longitude - shapely.bounds(parts)[:, ::2].mean(axis=1)) / TURN).round()
        shifts = [Affine.translation(TURN * turn, 0) for turn in turns]
        shapes[index] = shapely.MultiPolygon(list(map(_moved, parts, shifts)))
    return shapes


def _unwrapped_polygon(polygon: shapely.Polygon) -> shapely.Polygon:
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
    middles = []
    for ring in rings:
        longitudes = ring[:, 0] - TURN * np.r_[0, np.cumsum((np.diff(ring[:, 0]) / TURN).round())]
        # A ring round a pole, or a box round the world, means what it says.
        if longitudes[0] == longitudes[-1] and np.ptp(longitudes) > 0:
            ring[:, 0] = longitudes
        middles.append((ring[:, 0].min() + ring[:, 0].max()) / 2)
        ring[:, 0] -= TURN * round((middles[-1] - middles[0]) / TURN)
    return shapely.Polygon(rings[0], rings[1:])


def _check_on_earth(shapes: Shapes) -> None:
    bounds = shapely.bounds(shapes[~shapely.is_empty(shapes)])
    if not (np.abs(bounds) <= [2 * TURN, 90.001, 2 * TURN, 90.001]).all():
        raise TidewoodError(
            "The polygons' coordinates do not fit their CRS; set the right CRS on that layer."
        )


def _within(shapes: Shapes, box: tuple[float, ...]) -> NDArray[np.bool_]:
    bounds = shapely.bounds(shapes)
    return ~((bounds[:, :2] < box[:2]) | (bounds[:, 2:] > box[2:])).any(axis=1)


def _repaired(shapes: Shapes) -> Shapes:
    shapes = shapes.copy()
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return _polygons_only(shapes)


def _polygons_only(shapes: Shapes) -> Shapes:
    kinds = [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
    for index in np.flatnonzero(~np.isin(shapely.get_type_id(shapes), kinds)):
        parts = shapely.get_parts(shapes[index])
        polygons = parts[np.isin(shapely.get_type_id(parts), kinds)]
        shapes[index] = shapely.union_all(polygons) if len(polygons) else shapely.Polygon()
    return shapes


def _moved(shape: shapely.Geometry, transform: Affine) -> shapely.Geometry:
    return shapely.transform(shape, lambda x, y: transform @ (x, y), interleaved=False)
