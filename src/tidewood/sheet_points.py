"""The points that a table gives in two columns of coordinates."""

import re
from dataclasses import replace

import numpy as np
import pyproj
import shapely

from tidewood import feedback
from tidewood.grid import Grid
from tidewood.imagery.files import parse_crs
from tidewood.sheets import Sheet

LONGITUDE_HEADINGS = ("longitude", "lon", "long", "lng", "decimallongitude", "longitud", "bujur")
LATITUDE_HEADINGS = ("latitude", "lat", "decimallatitude", "latitud", "lintang")
X_HEADINGS = ("x", "easting", "east", "utmx", "xutm", "utme", "xcoord", "coordx", "pointx")
Y_HEADINGS = ("y", "northing", "north", "utmy", "yutm", "utmn", "ycoord", "coordy", "pointy")
COORDINATE_HEADINGS = (*LONGITUDE_HEADINGS, *LATITUDE_HEADINGS, *X_HEADINGS, *Y_HEADINGS, "z")

_PART = r"(\d+(?:[.,]\d+)?)[\s°º:'\"\N{PRIME}\N{DOUBLE PRIME}\N{RIGHT SINGLE QUOTATION MARK}”]*"
# As a GPS shows it: N20 15.512, 20°15'30.7"N or 88.1159 W.
_ANGLE = re.compile(rf"([NSEW-]?)\s*{_PART}(?:(?<!\d){_PART})?(?:(?<!\d){_PART})?([NSEW]?)")


def sheet_points(
    sheet: Sheet, grid: Grid, crs: str | None = None
) -> tuple[np.ndarray, pyproj.CRS] | None:
    """Each row's point, or None where it has none, and their CRS. None without such columns.

    Unless a `crs` is given, degrees are WGS 84, and other numbers are in the CRS of `grid`.
    """
    degrees = sheet.find(LONGITUDE_HEADINGS), sheet.find(LATITUDE_HEADINGS)
    planar = sheet.find(X_HEADINGS), sheet.find(Y_HEADINGS)
    given = pyproj.CRS(parse_crs(crs).to_wkt()) if crs else None
    projected = given is not None and given.is_projected
    across, up = planar if all(planar) and (projected or not all(degrees)) else degrees
    if not (across and up):
        return None
    x, y = _coordinates(sheet, across), _coordinates(sheet, up)
    points = shapely.points(np.nan_to_num([x, y]).T)
    points[np.isnan(x + y)] = None
    could_be_degrees = not ((np.abs(x) > 180).any() or (np.abs(y) > 90).any())
    # One projected CRS may be given for several tables, of which some are in degrees.
    if given is not None and not (projected and could_be_degrees and (across, up) == degrees):
        return points, given
    if could_be_degrees or (across, up) == degrees:
        return points, pyproj.CRS(4326)
    feedback.info("The coordinates in {path} are taken to be in the raster's CRS.", path=sheet.name)
    return points, pyproj.CRS(grid.crs.to_wkt())


def _coordinates(sheet: Sheet, column: str) -> np.ndarray:
    cells = sheet.columns[column]
    angles = np.array([_degrees(cell) for cell in cells])
    rest = [cell if np.isnan(angle) else "" for angle, cell in zip(angles, cells, strict=True)]
    numbers = replace(sheet, columns=sheet.columns | {column: rest}).numbers(column)
    return np.where(np.isnan(angles), numbers, angles)


def _degrees(cell: str) -> float:
    """Of an angle with minutes or a hemisphere; NaN for anything else, plain numbers included."""
    found = _ANGLE.fullmatch(cell.upper())
    if not found:
        return np.nan
    side = found[1] + found[5]
    whole, *parts = (float(part.replace(",", ".")) for part in found.groups()[1:4] if part)
    # "2 240 000" is a northing.
    if not (side.strip("-") or (parts and re.search("[°º:]", cell))) or max([0, *parts]) >= 60:
        return np.nan
    angle = whole + sum(part / 60**place for place, part in enumerate(parts, start=1))
    return -angle if set(side) & set("SW-") else angle
