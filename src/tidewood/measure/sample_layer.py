"""Write a validation sample as a point layer for people to label."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.language import translated
from tidewood.measure.area import positions
from tidewood.measure.classes import choose_classes, joint_name
from tidewood.measure.layout import amount
from tidewood.measure.maps import MapSource, open_map
from tidewood.measure.sampling import Points, SamplePlan, Strata
from tidewood.outputs import staged_outputs
from tidewood.sheets import read_sheet
from tidewood.vectors import VectorSource, writing_features

# The design is kept in fields, with names short enough for a Shapefile, so that it survives any
# export.
NUMBER, REFERENCE, STRATUM, STRATUM_HECTARES = "point", "reference", "stratum", "stratum_ha"
LONGITUDE, LATITUDE = "longitude", "latitude"
NOTE = "note"
LAYER = "sample"
MANY_POINTS = 2500

_SCHEMA_EXTENSION = """
CREATE TABLE IF NOT EXISTS gpkg_data_columns (
    table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
    mime_type TEXT, constraint_name TEXT, PRIMARY KEY (table_name, column_name),
    UNIQUE (table_name, name));
CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (
    constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
    min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
    UNIQUE (constraint_name, constraint_type, value));
INSERT INTO gpkg_extensions SELECT column1, NULL, 'gpkg_schema',
    'http://www.geopackage.org/spec121/#extension_schema', 'read-write'
    FROM (VALUES ('gpkg_data_columns'), ('gpkg_data_column_constraints'));
"""


def draw_sample(source: MapSource, output: Path, plan: SamplePlan, seed: int) -> dict[str, Any]:
    _check_output(output)
    with open_map(source) as opened, staged_outputs(opened.files) as staging:
        path = staging.path(output, LAYER)
        with feedback.stage(0, 0.5):
            strata = Strata(opened)
        hectares = dict(zip(strata.values, strata.hectares, strict=True))
        classes = opened.classes(hectares)
        target = [c for c in choose_classes(plan.wanted, opened, hectares) if c.value in hectares]
        if not target:
            raise TidewoodError(
                "{name} has no pixel of the class to size the sample for; choose another map or "
                "--class.",
                name=opened.name,
            )
        if not plan.wanted:
            target = [max(target, key=lambda entry: hectares[entry.value])]
        is_target = np.isin(strata.values, [entry.value for entry in target])
        sizes = strata.sizes(plan, is_target)
        with feedback.stage(0.5, 1):
            points = strata.draw(sizes, seed)
        with writing_features(output):
            _write(path, opened.grid, strata, points, f"{opened.name}, seed {seed}")
        if path.suffix.lower() == ".gpkg":
            _add_drop_down(path, [entry.name for entry in classes])
    if plan.points is None and sizes.sum() > MANY_POINTS:
        feedback.warn(
            "{count:,} points are many to label; accept a wider --precision, or map only the "
            "ground where the class can grow.",
            count=int(sizes.sum()),
        )
    margin = strata.expected_margin(plan, is_target, sizes)
    by_class = dict(zip([opened.describe(v).name for v in hectares], sizes.tolist(), strict=True))
    lines = [
        translated(
            "{count:,} points, for about ± {margin} ha of {name}:",
            count=sizes.sum(),
            margin=amount(margin),
            name=joint_name(target),
        ),
        *(f"  {name}: {count:,}" for name, count in by_class.items()),
    ]
    return {
        "summary": "\n".join(lines),
        "points": int(sizes.sum()),
        "class_points": by_class,
        "expected_margin_hectares": margin,
        "classes": [asdict(entry) for entry in classes],
    }


def _check_output(path: Path) -> None:
    if path.suffix.lower() not in (".gpkg", ".shp", ".geojson"):
        raise TidewoodError(
            "A sample is written as .gpkg, .shp or .geojson; give {name} one of these extensions.",
            name=path.name,
        )
    if path.is_file() and _holds_work(path):
        raise TidewoodError(
            "{path} holds labelled points or other layers, which would be lost; choose another "
            "name for the new sample.",
            path=path,
        )


def _holds_work(path: Path) -> bool:
    with suppress(TidewoodError):
        columns = read_sheet(VectorSource(path)).columns
        return any(cell for name in (REFERENCE, NOTE) for cell in columns.get(name, []))
    return False


def _write(path: Path, grid: Grid, strata: Strata, points: Points, description: str) -> None:
    import geopandas

    centres = positions(grid, points.columns + 0.5, points.rows + 0.5)
    geometry = geopandas.points_from_xy(*centres, crs=grid.crs.to_wkt())
    in_degrees = geometry.to_crs(4326)
    fields = {
        NUMBER: np.arange(len(geometry), dtype=np.int32) + 1,
        REFERENCE: None,
        NOTE: None,
        LONGITUDE: in_degrees.x.round(9),
        LATITUDE: in_degrees.y.round(9),
        STRATUM: np.array(strata.values, np.int32)[points.strata],
        STRATUM_HECTARES: strata.hectares[points.strata],
    }
    layer = geopandas.GeoDataFrame(fields, geometry=geometry)
    if path.suffix.lower() == ".gpkg":
        # Later versions of the format draw a warning from the GDAL of QGIS 3.34.
        layer.to_file(path, layer=LAYER, VERSION="1.3", DESCRIPTION=description)
    else:
        layer.to_file(path)


def _add_drop_down(path: Path, names: Sequence[str]) -> None:
    """A field domain, which QGIS shows as a drop-down however the file is opened."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA_EXTENSION)
        database.execute(
            "INSERT INTO gpkg_data_columns (table_name, column_name, constraint_name) "
            "VALUES (?, ?, 'classes')",
            (LAYER, REFERENCE),
        )
        database.executemany(
            "INSERT INTO gpkg_data_column_constraints (constraint_name, constraint_type, value, "
            "description) VALUES ('classes', 'enum', ?, ?)",
            [(name, name) for name in dict.fromkeys(names)],
        )
