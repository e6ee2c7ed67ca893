"""What the rows of a field sheet are called, and where they lie."""

import re

import numpy as np
import shapely

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.placement import point_pixels
from tidewood.sheet_points import sheet_points
from tidewood.sheets import Sheet

PLOT_HEADINGS = (
    *("plotid", "plot", "plotname", "plotno", "plotnumber", "plotcode", "quadrat", "placette"),
    *("parcelle", "parcela", "name", "id", "siteid", "site", "station"),
)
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
    if sheet.geometry is not None:
        shapes, source = sheet.geometry.to_numpy(), sheet.geometry.crs
    elif points := sheet_points(sheet, grid, crs):
        shapes, source = points
    else:
        raise TidewoodError(
            "{path} has no coordinates; add longitude and latitude columns, or give a layer of "
            "plots and this file as the table of shares.",
            path=sheet.name,
        )

    def to_pixels(points: np.ndarray) -> np.ndarray:
        # Rounded, so that reprojection cannot move a point on a pixel's edge to its neighbour.
        pixels = point_pixels(points[:, 0], points[:, 1], source, grid).T.round(6)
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
