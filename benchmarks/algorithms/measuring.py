"""The algorithms that measure maps, beside QGIS's own tools."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely

from benchmarks.algorithms.job import OUT, Job, Step, console, made_once
from benchmarks.algorithms.patchworks import describe, mangrove_map

MAPS = {"small": (1550, 2150), "large": (11_500, 10_300)}
ZONE_COUNT = 1000
TABLE = OUT / "table.csv"


def write_zones(raster: Path, path: Path) -> None:
    """They partition the map, with about 130 vertices each."""
    with rasterio.open(raster) as dataset:
        bounds, crs, spacing = dataset.bounds, dataset.crs.to_wkt(), dataset.width / 100
    frame = shapely.box(*bounds)
    seeds = np.random.default_rng(2).uniform(bounds[:2], bounds[2:], (ZONE_COUNT, 2))
    cells = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=frame)
    shapes = shapely.segmentize(shapely.get_parts(cells) & frame, spacing)
    names = [f"zone {number}" for number in range(ZONE_COUNT)]
    geopandas.GeoDataFrame({"name": names}, geometry=shapes, crs=crs).to_file(path)


def counting(raster: Path) -> Step:
    return "native:rasterlayeruniquevaluesreport", {"INPUT": raster, "OUTPUT_TABLE": TABLE}


def jobs(size: str) -> Iterator[Job]:
    pixels = describe(MAPS[size])
    later, earlier = mangrove_map(MAPS[size]), mangrove_map(MAPS[size], shift=2)
    zones = made_once(later.with_suffix(".gpkg"), partial(write_zones, later))
    change, sample, report = OUT / "change.tif", OUT / "sample.gpkg", OUT / "report.html"

    count = console(counting(later))
    in_zones = {"INPUT_RASTER": later, "RASTER_BAND": 1, "INPUT_VECTOR": zones, "OUTPUT": TABLE}
    formula = f'"{earlier.stem}@1" * 10 + "{later.stem}@1"'
    combining = {"LAYERS": [earlier, later], "EXPRESSION": formula, "OUTPUT": change}
    cross_tabulate = console(("native:rastercalc", combining), counting(change))

    parameters = {"INPUT": later, "OUTPUT": TABLE}
    yield Job("summarizearea", pixels, parameters, ["area", later, "-o", TABLE], count)
    yield Job(
        "summarizearea",
        f"{pixels}, {ZONE_COUNT:,} zones",
        parameters | {"ZONES": zones},
        ["area", later, "--zones", zones, "-o", TABLE],
        console(("native:zonalhistogram", in_zones)),
    )
    yield Job(
        "mapchange",
        pixels,
        {"EARLIER": earlier, "LATER": later, "OUTPUT": change},
        ["change", earlier, later, "-o", change],
        cross_tabulate,
    )
    yield Job(
        "drawvalidationsample",
        pixels,
        {"INPUT": later, "OUTPUT": sample},
        ["sample", later, "-o", sample],
        count,
    )
    yield Job(
        "assessaccuracy",
        f"{pixels}, against a raster",
        parameters | {"REFERENCE_RASTER": earlier},
        ["assess", later, "--reference", earlier, "-o", TABLE],
        cross_tabulate,
    )
    yield Job(
        "writereport",
        f"{pixels}, two dates",
        {"EARLIER": earlier, "INPUT": later, "OUTPUT": report},
        ["report", earlier, later, "-o", report],
        cross_tabulate,
    )
