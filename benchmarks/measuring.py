"""Time the commands that measure maps against QGIS's own tools: `python -m benchmarks.measuring`.

Arguments choose among `zones` and `commands`. The large maps repeat the Jambelí labels.
"""

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely

from benchmarks.timing import (
    SHARED_DATA,
    WORK,
    Measured,
    measure,
    print_row,
    qgis_process,
    tidewood,
)
from tidewood.grid import Grid
from tidewood.rasters import class_raster, legend

LABELS = SHARED_DATA / "evaluation" / "jambeli_2021_labels.tif"
FOLDER = WORK / "measuring"
SMALL, LARGE = 1830, 10980
ZONE_COUNT = 1000


def repeated_labels(size: int, shift: int = 0) -> Path:
    """Moved by `shift` pixels, the labels stand in for another date or for a reference."""
    path = FOLDER / f"map_{size}_{shift}.tif"
    if not path.exists():
        with rasterio.open(LABELS) as labels:
            values = labels.read(1)
            grid = Grid(labels.crs, labels.transform, size, size)
        with class_raster(path, grid, legend(["other", "mangrove"]), {}) as dataset:
            for window in grid.windows(1024):
                rows, columns = (np.arange(*span) + shift for span in window.toranges())
                part = values.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
                dataset.write(part, 1, window=window)
    return path


def zones(size: int) -> Path:
    """They partition the map, with about 130 vertices each."""
    path = FOLDER / f"zones_{size}.gpkg"
    if not path.exists():
        with rasterio.open(repeated_labels(size)) as dataset:
            bounds, crs = dataset.bounds, dataset.crs.to_wkt()
        frame = shapely.box(*bounds)
        seeds = np.random.default_rng(0).uniform(bounds[:2], bounds[2:], (ZONE_COUNT, 2))
        cells = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=frame)
        shapes = shapely.segmentize(shapely.get_parts(cells) & frame, size / 100)
        names = [f"zone {number}" for number in range(ZONE_COUNT)]
        geopandas.GeoDataFrame({"name": names}, geometry=shapes, crs=crs).to_file(path)
    return path


def time_zones(size: int) -> None:
    raster, layer, table = repeated_labels(size), zones(size), FOLDER / "table.csv"
    histogram = qgis_process(
        "native:zonalhistogram",
        INPUT_RASTER=raster,
        RASTER_BAND=1,
        INPUT_VECTOR=layer,
        OUTPUT=FOLDER / "histogram.csv",
    )
    print_times(
        f"area, {ZONE_COUNT:,} zones",
        size,
        measure(tidewood("area", raster, "--zones", layer, "-o", table)),
        measure(qgis_process("tidewood:summarizearea", INPUT=raster, ZONES=layer, OUTPUT=table)),
        measure(histogram),
    )


def time_commands(size: int) -> None:
    """QGIS has no tool for most of these jobs, so the baseline only counts one map's pixels."""
    later, earlier = repeated_labels(size), repeated_labels(size, shift=2)
    names = ("table.csv", "change.tif", "sample.gpkg", "report.html")
    table, change, sample, report = (FOLDER / name for name in names)
    jobs: dict[str, tuple[list[object], str, dict[str, Path]]] = {
        "area": ([later, "-o", table], "summarizearea", {"INPUT": later, "OUTPUT": table}),
        "change": (
            [earlier, later, "-o", change],
            "mapchange",
            {"EARLIER": earlier, "LATER": later, "OUTPUT": change},
        ),
        "sample": (
            [later, "-o", sample],
            "drawvalidationsample",
            {"INPUT": later, "OUTPUT": sample},
        ),
        "assess": (
            [later, "--reference", earlier, "-o", table],
            "assessaccuracy",
            {"INPUT": later, "REFERENCE_RASTER": earlier, "OUTPUT": table},
        ),
        "report": (
            [earlier, later, "-o", report],
            "writereport",
            {"EARLIER": earlier, "INPUT": later, "OUTPUT": report},
        ),
    }
    count = qgis_process("native:rasterlayeruniquevaluesreport", INPUT=later, OUTPUT_TABLE=table)
    baseline = measure(count)
    for name, (arguments, algorithm, parameters) in jobs.items():
        ours = measure(tidewood(name, *arguments))
        in_qgis = measure(qgis_process(f"tidewood:{algorithm}", **parameters))
        print_times(name, size, ours, in_qgis, baseline)


def print_times(job: str, size: int, ours: Measured, in_qgis: Measured, peer: Measured) -> None:
    print_row(
        job,
        size,
        f"{ours.seconds:.1f} s ({ours.seconds / peer.seconds:.2f})",
        f"{ours.peak_megabytes:.0f} MB",
        f"{in_qgis.seconds:.1f} s ({in_qgis.seconds / peer.seconds:.2f})",
        f"{peer.seconds:.1f} s",
    )


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {"zones": time_zones, "commands": time_commands}
    print_row("Job", "Side (px)", "Command", "Memory", "`qgis_process`", "QGIS's own")
    print_row(*["---"] * 6)
    for name in sys.argv[1:] or parts:
        for size in (SMALL, LARGE):
            parts[name](size)


if __name__ == "__main__":
    main()
