"""Write a validation sample as a point layer for people to label."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import positions
from tidewood.measure.sampling import Points, Strata
from tidewood.sheets import read_sheet
from tidewood.vectors import VectorSource

# The design is kept in fields, with names short enough for a Shapefile, so that it survives any
# export.
DESIGN_FIELDS = NUMBER, STRATUM, STRATUM_HECTARES = "point", "stratum", "stratum_ha"
LONGITUDE, LATITUDE = "longitude", "latitude"
REFERENCE, NOTE = "reference", "note"
LAYER = "sample"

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


def check_output(path: Path) -> None:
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
    """Labels may be in any field, since people add their own."""
    with suppress(TidewoodError):
        columns = read_sheet(VectorSource(path)).columns
        filled = {name for name, cells in columns.items() if any(cells)}
        return not filled <= {*DESIGN_FIELDS, LONGITUDE, LATITUDE}
    return False


def write_sample(path: Path, grid: Grid, strata: Strata, points: Points, description: str) -> None:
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


def add_drop_down(path: Path, names: Sequence[str]) -> None:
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
