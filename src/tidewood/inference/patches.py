"""A map's patches as polygons along pixel edges: to write them, or to drop the smallest."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyogrio.raw
import pyproj
import rasterio
import shapely
from affine import Affine
from rasterio import features
from rasterio.io import DatasetReader

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.inference.jobs import MapOutputs
from tidewood.measure.area import SQUARE_METRES_PER_HECTARE, earth_of, hectares_at, pixel_hectares
from tidewood.rasters import NOT_OBSERVED, OTHER, class_raster, read_legend, read_provenance
from tidewood.vectors import check_vector_path, writing_features

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".fgb": "FlatGeobuf", ".geojson": "GeoJSON"}
# Straight edges bend in the equal-area projection, so long ones are cut first.
LONGEST_EDGE_PIXELS = 64
BATCH_VERTICES = 100_000
# Over this distance, pixel areas change in a straight line to within about a millionth.
EVEN_SCALE_METRES = 15_000


def check_polygon_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in DRIVERS:
        raise TidewoodError(
            "Polygons cannot be written to {name}; use one of {extensions}.",
            name=path.name,
            extensions=", ".join(DRIVERS),
        )
    if path:
        check_vector_path(path)


def refine(paths: MapOutputs, min_hectares: float, names: Sequence[str]) -> np.ndarray:
    """Apply the minimum size and write the polygons. Returns the change in each class's area."""
    with rasterio.open(paths.classes) as dataset:
        grid = Grid.of(dataset)
        # As WKB, outlines take a fraction of the memory that geometries do.
        batches = [
            (shapely.to_wkb(shapes), values, _hectares(shapes, grid))
            for shapes, values in _outlines(dataset)
        ]
    outlines, values, hectares = map(np.concatenate, zip(*batches, strict=True))
    small = hectares < min_hectares
    change = np.zeros(len(names) + 1)
    if small.any():
        change -= _erase(paths.classes, shapely.from_wkb(outlines[small]), len(change))
        change[OTHER] = -change.sum()
        feedback.info(
            "{count} patches under the minimum size ({hectares:,.1f} ha) now count as {name}.",
            count=int(small.sum()),
            hectares=change[OTHER],
            name=names[OTHER],
        )
    if paths.polygons:
        geojson = paths.polygons.suffix.lower() == ".geojson"
        with writing_features(paths.polygons):
            pyogrio.raw.write(
                str(paths.polygons),
                outlines[~small],
                [values[~small], np.array(names, object)[values[~small]], hectares[~small]],
                ["value", "class", "hectares"],
                driver=DRIVERS[paths.polygons.suffix.lower()],
                geometry_type="Polygon",
                crs=grid.crs.to_wkt(),
                # GeoJSON cannot hold every CRS, so it is written in degrees, as its standard says.
                layer_options={"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if geojson else None,
            )
    return change


def _outlines(dataset: DatasetReader) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Polygons and their classes, in batches; the last may be empty.

    Pixels that share a side form a patch; joining corners too would give invalid polygons.
    """
    band = rasterio.band(dataset, 1)
    # As its own mask, the band spares GDAL the background, which is most of the work.
    patches = (patch for patch in features.shapes(band, mask=band) if patch[1] != NOT_OBSERVED)
    while True:
        vertices, ring_ends, polygon_ends, values = [], [0], [0], []
        for shape, value in patches:
            for ring in shape["coordinates"]:
                vertices += ring
                ring_ends.append(len(vertices))
            polygon_ends.append(len(ring_ends) - 1)
            values.append(value)
            if len(vertices) >= BATCH_VERTICES:
                break
        points = np.fromiter(chain.from_iterable(vertices), float).reshape(-1, 2)
        ends = np.array(ring_ends), np.array(polygon_ends)
        polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, ends)
        yield polygons, np.array(values, np.int32)
        if len(vertices) < BATCH_VERTICES:
            return


def _hectares(outlines: np.ndarray, grid: Grid) -> np.ndarray:
    """A patch's pixels times the area of its central one, unless it is too wide for that."""
    columns, rows = ~grid.transform @ tuple(shapely.get_coordinates(shapely.centroid(outlines)).T)
    pixels = np.rint(shapely.area(outlines) / abs(grid.transform.determinant))
    hectares = pixels * hectares_at(grid, rows.astype(int), columns.astype(int))
    metres_per_unit = max(grid.ground_pixel_size()) / abs(grid.transform.determinant) ** 0.5
    left, bottom, right, top = shapely.bounds(outlines).T * metres_per_unit
    if (wide := np.maximum(right - left, top - bottom) > EVEN_SCALE_METRES).any():
        hectares[wide] = _projected_hectares(outlines[wide], grid)
    return np.asarray(hectares)


def _projected_hectares(outlines: np.ndarray, grid: Grid) -> np.ndarray:
    earth = earth_of(grid)
    meridian, _ = earth.to_degrees.transform(*grid.transform @ (grid.width / 2, grid.height / 2))
    equal_area = pyproj.Proj(proj="cea", lon_0=meridian, a=earth.geod.a, b=earth.geod.b)
    longest = LONGEST_EDGE_PIXELS * abs(grid.transform.determinant) ** 0.5
    projected = shapely.transform(
        shapely.segmentize(outlines, longest),
        lambda x, y: equal_area(*earth.to_degrees.transform(x, y)),
        interleaved=False,
    )
    return np.asarray(shapely.area(projected) / SQUARE_METRES_PER_HECTARE)


def _erase(path: Path, outlines: np.ndarray, slots: int) -> np.ndarray:
    """Rewrite the raster without these patches, and return the hectares that each class lost."""
    index, lost = shapely.STRtree(outlines), np.zeros(slots)
    cleaned = path.with_name(f"cleaned-{path.name}")
    with rasterio.open(path) as source:
        grid = Grid.of(source)
        with class_raster(cleaned, grid, read_legend(source), read_provenance(source)) as target:
            for window in grid.windows(1024):
                classes, to_map = source.read(1, window=window), grid.crop(window).transform
                if (near := index.query(_footprint(to_map, *classes.shape))).size:
                    inside = features.geometry_mask(
                        outlines[near], classes.shape, to_map, invert=True
                    )
                    lost += np.bincount(
                        classes[inside], pixel_hectares(grid, window)[inside], slots
                    )
                    classes[inside] = OTHER
                target.write(classes, 1, window=window)
    os.replace(cleaned, path)
    return lost


def _footprint(to_map: Affine, height: int, width: int) -> shapely.Polygon:
    return shapely.Polygon([to_map @ p for p in ((0, 0), (width, 0), (width, height), (0, height))])
