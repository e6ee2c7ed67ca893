"""Join field plots with the features under them, and name each plot that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import shapely
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import Scene
from tidewood.language import translated
from tidewood.measure.coverage import Outlines
from tidewood.rasters import BLOCK
from tidewood.sheets import read_sheet
from tidewood.species.locations import (
    name_key,
    plot_names,
    shapes_by_plot,
    shapes_in_pixels,
    without_totals,
)
from tidewood.species.shares import FROM_COLUMNS, Columns, read_shares
from tidewood.vectors import VectorSource

FEWEST_PLOTS = 6
MOST_PLOTS = 5_000
MOST_PIXELS_IN_A_PLOT = 1 << 22
# A polygon counts if at least this much of it is observed.
OBSERVED_PART = 0.5

# Why plots are left out.
EMPTY = "empty"
UNPLACED = "without a position"
UNSURVEYED = "not in the table of shares"
OFF_IMAGE = "off the image"
UNOBSERVED = "under cloud or nodata"


@dataclass(frozen=True)
class PlotSource:
    # Points, polygons, or a table with coordinates.
    plots: VectorSource
    # A table joined by plot name, if the shares are not in `plots`.
    shares: VectorSource | None = None
    columns: Columns = field(default_factory=Columns)
    # Of a table's coordinates.
    crs: str | None = None
    # The column that names the rows of `plots`; `columns.plot` names those of the shares.
    plot_column: str | None = None


@dataclass(frozen=True)
class Plots:
    names: list[str]
    species: list[str]
    # The survey's columns of species, those of no usable plot included; none for rows of trees.
    species_columns: list[str]
    shares: np.ndarray
    basis: str
    features: np.ndarray
    # In (column, row) coordinates of the feature raster.
    shapes: np.ndarray
    left_out: dict[str, list[str]]


@dataclass(frozen=True)
class Cover:
    """The features (pixel, feature) of the observed pixels under a shape, and its share of each."""

    features: np.ndarray
    weights: np.ndarray
    # (column, row) of each.
    pixels: np.ndarray


def read_plots(source: PlotSource, scene: Scene) -> Plots:
    column = source.plot_column if source.shares else source.columns.plot
    placed = without_totals(read_sheet(source.plots), column)
    shares = read_shares(read_sheet(source.shares) if source.shares else placed, source.columns)
    if len(shares.plots) > MOST_PLOTS:
        raise TidewoodError(
            "There are {count} plots, and the limit is {limit}; use a sample of them.",
            count=len(shares.plots),
            limit=MOST_PLOTS,
        )
    names = plot_names(placed, column, required=source.shares is not None)
    shapes = shapes_by_plot(names, shapes_in_pixels(placed, scene.grid, source.crs), scene.grid)
    surveyed = {name_key(name) for name in shares.plots}
    left_out = {
        UNSURVEYED: [
            name
            for name in dict.fromkeys(names)
            if name_key(name) not in surveyed and shapes[name_key(name)] is not None
        ]
    }
    located = np.array([shapes.get(name_key(name)) for name in shares.plots])
    found = {
        index: _plot_features(scene, located[index]) if shares.values[index].any() else EMPTY
        for index in reading_order(located)
    }
    used = []
    for index, name in enumerate(shares.plots):
        if isinstance(reason := found[index], str):
            left_out.setdefault(reason, []).append(name)
        else:
            used.append(index)
    left_out = {reason: plots for reason, plots in left_out.items() if plots}
    for reason, plots in left_out.items():
        feedback.warn(
            "Plots left out, {reason}: {names}.", reason=_worded(reason), names=", ".join(plots)
        )

    if len(used) < FEWEST_PLOTS:
        raise TidewoodError(
            "Only {count} of the {total} plots can be used, and a model needs at least {fewest}; "
            "check their coordinates, CRS and names against the list of plots left out.",
            count=len(used),
            total=len(shares.plots),
            fewest=FEWEST_PLOTS,
        )
    present = _present_species(shares.species, shares.values[used])
    return Plots(
        [shares.plots[index] for index in used],
        [name for name, kept in zip(shares.species, present, strict=True) if kept],
        shares.species if shares.basis == FROM_COLUMNS else [],
        shares.values[used][:, present],
        shares.basis,
        np.array([found[index] for index in used], dtype=np.float64),
        located[used],
        left_out,
    )


def _worded(reason: str) -> str:
    """The reasons are also keys of the result, where they stay English."""
    return {
        EMPTY: translated("empty"),
        UNPLACED: translated("without a position"),
        UNSURVEYED: translated("not in the table of shares"),
        OFF_IMAGE: translated("off the image"),
        UNOBSERVED: translated("under cloud or nodata"),
    }[reason]


def reading_order(shapes: np.ndarray) -> list[int]:
    """Shapes in one block of the raster follow each other, so that it is decompressed once."""
    corners = np.nan_to_num(shapely.bounds(shapes)[:, :2]) // BLOCK
    return np.lexsort(corners.T).tolist()


def cover(scene: Scene, shape: shapely.Geometry) -> Cover | None:
    """None if the shape is off the image. Points weigh equally, and polygons by exact area."""
    window = _window_under(shape, scene.grid)
    if window is None:
        return None
    rows, columns = np.mgrid[window.toslices()]
    if shape.area:
        weights = covered_parts(shape, window) / shape.area
    else:
        # A transect counts along its length.
        x, y = shapely.get_coordinates(shapely.segmentize(shape, 0.1)).T
        edges = [np.arange(start, end + 1) for start, end in window.toranges()]
        weights = np.histogram2d(y, x, edges)[0] / len(x)
    if weights.sum() < OBSERVED_PART:
        return None
    values, valid = scene.read(window)
    under = valid & (weights > 0)
    return Cover(values[:, under].T, weights[under], np.column_stack([columns[under], rows[under]]))


def _plot_features(scene: Scene, shape: shapely.Geometry | None) -> np.ndarray | str:
    """The plot's mean features, or why it has none."""
    if shape is None:
        return UNPLACED
    under = cover(scene, shape)
    if under is None:
        return OFF_IMAGE
    if under.weights.sum() < OBSERVED_PART:
        return UNOBSERVED
    return np.average(under.features, axis=0, weights=under.weights)


def _window_under(shape: shapely.Geometry, grid: Grid) -> Window | None:
    left, top, right, bottom = (int(edge // 1) for edge in shape.bounds)
    rows = max(top, 0), min(bottom + 1, grid.height)
    columns = max(left, 0), min(right + 1, grid.width)
    if rows[0] >= rows[1] or columns[0] >= columns[1]:
        return None
    window = Window.from_slices(rows, columns)
    if window.width * window.height > MOST_PIXELS_IN_A_PLOT:
        raise TidewoodError(
            "A plot spans {width} x {height} pixels, too many for a field plot; check that this "
            "is the layer of plots.",
            width=window.width,
            height=window.height,
        )
    return window


def covered_parts(shape: shapely.Geometry, window: Window) -> np.ndarray:
    """The part of each pixel that lies in `shape`, which is in pixel units."""
    (top, bottom), (left, right) = window.toranges()
    on_window = shapely.intersection(shape, shapely.box(left, top, right, bottom))
    spans = Outlines(shapely.get_parts(on_window)).spans(top, bottom)
    parts = np.zeros((window.height, window.width))
    for _, row, start, end, part in zip(*spans, strict=True):
        parts[row, start - left : end - left] += part
    return parts


def _present_species(species: list[str], shares: np.ndarray) -> np.ndarray:
    present = shares.max(axis=0) > 0
    if present.sum() < 2:
        raise TidewoodError(
            "The usable plots hold only {name}; a model needs plots with two or more species.",
            name=species[present.argmax()],
        )
    if not present.all():
        feedback.warn(
            "These species are in no usable plot, and are not mapped: {names}.",
            names=", ".join(np.array(species)[~present]),
        )
    return present
