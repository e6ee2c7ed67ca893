"""What the rows of a field sheet are called, and where they lie."""

import re

import numpy as np
import pyproj
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import parse_crs
from tidewood.sheets import LATITUDE_HEADINGS, LONGITUDE_HEADINGS, Sheet

PLOT_HEADINGS = (
    *("plotid", "plot", "plotname", "plotno", "plotnumber", "plotcode", "quadrat", "placette"),
    *("parcelle", "parcela", "name", "id", "siteid", "site", "station"),
)
X_HEADINGS = ("x", "easting", "east", "utmx", "xutm", "utme", "xcoord", "coordx", "pointx")
Y_HEADINGS = ("y", "northing", "north", "utmy", "yutm", "utmn", "ycoord", "coordy", "pointy")
COORDINATE_HEADINGS = (*LONGITUDE_HEADINGS, *LATITUDE_HEADINGS, *X_HEADINGS, *Y_HEADINGS, "z")
TOTALS = {"total", "totals", "subtotal", "sum", "mean", "average", "somme", "tổng", "合计", "总计"}
# Rows further apart than this are different plots that share a name.
WIDEST_PLOT_METRES = 150


def name_key(name: str) -> str:
    """The same for "Plot A" and "plot a", and for 7, 07 and 7.0."""
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)
    return whole[1] if whole else name.casefold()


def plot_names(sheet: Sheet, column: str | None, required: bool = False) -> list[str]:
    """The plot of each row. Unless names are `required`, a row without one goes by its number."""
    found = sheet.column(column) if column else sheet.find(PLOT_HEADINGS)
    if found is None and required:
        raise TidewoodError(
            "No column of {path} is recognised as the plots' names; name that column.",
            path=sheet.name,
        )
    names = sheet.columns[found] if found else [""] * len(sheet.row_numbers)
    if required and not all(names):
        raise TidewoodError(
            "Row {row} of {path} has no plot name; fill in {column} on every row.",
            row=sheet.row_numbers[names.index("")],
            path=sheet.name,
            column=found,
        )
    return [name or f"row {row}" for name, row in zip(names, sheet.row_numbers, strict=True)]


def without_totals(sheet: Sheet, column: str | None) -> Sheet:
    names = plot_names(sheet, column)
    return sheet.only([name.casefold().removeprefix("grand ") not in TOTALS for name in names])


def shapes_in_pixels(sheet: Sheet, grid: Grid, crs: str | None = None) -> np.ndarray:
    """Each row's geometry in (column, row) coordinates of the grid; None where it has none."""
    if sheet.geometry is None:
        shapes, source = _points(sheet, grid, crs)
    else:
        shapes, source = sheet.geometry.to_numpy(), sheet.geometry.crs
    transformer = pyproj.Transformer.from_crs(source, grid.crs.to_wkt(), always_xy=True)

    def to_pixels(points: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            pixels = np.column_stack(~grid.transform @ transformer.transform(*points.T))
        # Whatever cannot be projected is far off the image.
        return np.where(np.isfinite(pixels), pixels, -1.0)

    placed = shapely.make_valid(shapely.transform(shapes, to_pixels), method="structure")
    placed[shapely.is_empty(placed)] = None
    return placed


def shapes_by_plot(
    names: list[str], shapes: np.ndarray, grid: Grid
) -> dict[str, shapely.Geometry | None]:
    """One shape for each `name_key`: the rows of a plot's trees or parts are merged."""
    parts: dict[str, list[shapely.Geometry]] = {name_key(name): [] for name in names}
    spelling = {name_key(name): name for name in names}
    for name, shape in zip(names, shapes, strict=True):
        if shape is not None:
            parts[name_key(name)].append(shape)
    metres = max(grid.ground_pixel_size())
    for key, found in parts.items():
        if len(found) > 1 and shapely.distance(found[0], found).max() * metres > WIDEST_PLOT_METRES:
            raise TidewoodError(
                "Rows named {name} lie more than {metres} m apart; give each plot its own name, "
                "or choose another column for the names.",
                name=spelling[key],
                metres=WIDEST_PLOT_METRES,
            )
    return {key: shapely.union_all(found) if found else None for key, found in parts.items()}


def _points(sheet: Sheet, grid: Grid, crs: str | None) -> tuple[np.ndarray, pyproj.CRS]:
    degrees = sheet.find(LONGITUDE_HEADINGS), sheet.find(LATITUDE_HEADINGS)
    planar = sheet.find(X_HEADINGS), sheet.find(Y_HEADINGS)
    given = pyproj.CRS(parse_crs(crs).to_wkt()) if crs else None
    projected = given is not None and given.is_projected
    across, up = planar if all(planar) and (projected or not all(degrees)) else degrees
    if not (across and up):
        raise TidewoodError(
            "{path} has no coordinates; add longitude and latitude columns, or give a layer of "
            "plots and this file as the table of shares.",
            path=sheet.name,
        )
    x, y = sheet.coordinates(across), sheet.coordinates(up)
    points = shapely.points(np.nan_to_num([x, y]).T)
    points[np.isnan(x + y)] = None
    could_be_degrees = not ((np.abs(x) > 180).any() or (np.abs(y) > 90).any())
    # The test sites may be in degrees while the plots are in the projected CRS that was given.
    if given is not None and not (projected and could_be_degrees and (across, up) == degrees):
        return points, given
    if could_be_degrees or (across, up) == degrees:
        return points, pyproj.CRS(4326)
    feedback.info("The coordinates in {path} are taken to be in the raster's CRS.", path=sheet.name)
    return points, pyproj.CRS(grid.crs.to_wkt())
