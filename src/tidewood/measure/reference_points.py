"""Labelled points on a map, and whether they are a probability sample of it."""

import math

import numpy as np
import pyproj
import shapely
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import SQUARE_METRES_PER_HECTARE, Floats
from tidewood.measure.estimates import LabelledPoints, Marks, StratifiedSample
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map, Values
from tidewood.measure.placement import point_pixels
from tidewood.measure.reference import Reference, class_values, no_class_column
from tidewood.measure.sample_layer import DESIGN_FIELDS
from tidewood.measure.tally import Hectares, observed_hectares
from tidewood.sheet_points import sheet_points
from tidewood.sheets import Sheet, heading_key

# People skip the points that are hard to call, which is where the map's errors are.
MOST_SKIPPED = 0.05
SAME_GROUND = 0.005
# Mapped again on another device, the same imagery differs in about 0.1% of its pixels.
SAME_MAP = 0.005


def read_points(
    sheet: Sheet, reference: Reference, source: Map, hectares: Hectares
) -> LabelledPoints:
    """`hectares` are the map's, by class."""
    if not (column := reference.class_column(sheet)):
        raise no_class_column(sheet)
    labels = class_values(sheet, column, source, list(hectares))
    has_design = all(sheet.find([heading_key(name)]) for name in DESIGN_FIELDS)
    written = sheet_points(sheet, source.grid) if has_design or sheet.geometry is None else None
    placed = written if sheet.geometry is None else (sheet.geometry.to_numpy(), sheet.geometry.crs)
    if placed is None:
        raise TidewoodError(
            "{path} has no positions; give a point layer, or columns named longitude and latitude.",
            path=sheet.name,
        )
    pixels = _pixels(placed, source.grid)
    mapped = _values_at(source, pixels)
    if (off_map := (labels != UNOBSERVED) & (mapped == UNOBSERVED)).any():
        feedback.warn(
            "Labelled points with no position on observed ground are left out: {count}.",
            count=int(off_map.sum()),
        )
    usable = (labels != UNOBSERVED) & ~off_map
    if not usable.any():
        raise TidewoodError(
            "No labelled point of {path} lies on observed ground; check the layer and its CRS.",
            path=sheet.name,
        )
    sample = None
    if written and has_design:
        moved = ~(np.abs(pixels - _pixels(written, source.grid)).max(axis=0) <= 0.5)
        usable, sample = _as_drawn(sheet, reference, usable, moved, mapped, source, hectares)
    elif reference.random_sample:
        blank = labels == UNOBSERVED
        reached = int(np.flatnonzero(~blank)[-1]) + 1
        if _skips_few(int(blank[:reached].sum()), reached):
            _warn_left_out(int(blank.sum()))
            sample = _stratified(mapped[usable], hectares, source)
    else:
        feedback.warn(
            "The points are not known to be a random sample, so they give no interval and their "
            "accuracy is theirs alone; use Draw validation sample, or set --random-sample."
        )
    return LabelledPoints(mapped[usable], labels[usable], sample)


def _as_drawn(
    sheet: Sheet,
    reference: Reference,
    usable: Marks,
    moved: Marks,
    mapped: Values,
    source: Map,
    hectares: Hectares,
) -> tuple[Marks, StratifiedSample | None]:
    """The points that are still as they were drawn, and the sample that they make."""
    numbers, strata, areas = design = np.stack(
        [sheet.numbers(sheet.column(name)) for name in DESIGN_FIELDS]
    )
    drawn = np.isfinite(design).all(axis=0)
    candidates = np.flatnonzero(usable & drawn & ~moved)
    kept = np.zeros(len(usable), bool)
    kept[candidates[np.unique(numbers[candidates], return_index=True)[1]]] = True
    frame = dict(zip(strata[drawn].astype(int).tolist(), areas[drawn].tolist(), strict=True))
    observed = observed_hectares(hectares)
    if not math.isclose(sum(frame.values()), observed, rel_tol=SAME_GROUND):
        feedback.warn(
            "The sample stands for {drawn:,.1f} ha but the map observes {observed:,.1f} ha, so "
            "there is no interval; draw a sample from this map.",
            drawn=sum(frame.values()),
            observed=observed,
        )
        return usable, None
    # The points are in random order, so stopping early skips none.
    reached = int(numbers[usable & drawn].max(initial=1))
    if not _skips_few(skipped := reached - int(kept.sum()), reached):
        return usable, None
    _warn_left_out(max(skipped, int((~kept & ~(numbers > reached)).sum())))
    if not (differing := (strata[kept] != mapped[kept]).mean()):
        return kept, _stratified(mapped[kept], hectares, source)
    # Last year's sample would give last year's hectares as this year's.
    if differing > SAME_MAP and not reference.reuse_sample:
        raise TidewoodError(
            "{path} was drawn from another map of this ground; draw a new sample, or set "
            "--reuse-sample if its labels describe this map's date.",
            path=sheet.name,
        )
    feedback.warn(
        "The sample was drawn from another map of this ground; its hectares are those of the date "
        "that its labels describe."
    )
    return kept, _stratified(strata[kept].astype(np.int32), frame, source)


def _skips_few(skipped: int, reached: int) -> bool:
    if skipped <= MOST_SKIPPED * reached:
        return True
    feedback.warn(
        "{skipped} of points 1 to {reached} are unlabelled, moved or deleted, so there is no "
        "interval; label the points in order, where they were drawn.",
        skipped=skipped,
        reached=reached,
    )
    return False


def _warn_left_out(count: int) -> None:
    if count:
        feedback.warn(
            "Points that are unlabelled, moved, added or deleted are left out: {count}.",
            count=count,
        )


def _stratified(strata: Values, hectares: Hectares, source: Map) -> StratifiedSample | None:
    values = np.array(sorted(hectares.keys() - {UNOBSERVED}))
    sample = StratifiedSample(values.searchsorted(strata), np.array([hectares[v] for v in values]))
    pixel_hectares = math.prod(source.grid.ground_pixel_size()) / SQUARE_METRES_PER_HECTARE
    # One point gives no variance, unless the stratum is that one pixel.
    needed = np.where(sample.hectares < 1.5 * pixel_hectares, 1, 2)
    if (thin := values[sample.sizes < needed]).size:
        feedback.warn(
            "Fewer than two labelled points fall in {classes}, so there is no interval; label "
            "more points.",
            classes=", ".join(source.describe(value).name for value in thin.tolist()),
        )
        return None
    return sample


def _pixels(located: tuple[np.ndarray, pyproj.CRS], grid: Grid) -> Floats:
    points, crs = located
    # A layer of multipoints, as a Shapefile or a GPS may give, has one point in each.
    west, south, *_ = shapely.bounds(points).T
    return point_pixels(west, south, crs, grid)


def _values_at(source: Map, pixels: Floats) -> Values:
    grid = source.grid
    values = np.full(pixels.shape[1], UNOBSERVED, np.int32)
    inside = np.flatnonzero(((pixels >= 0) & (pixels < [[grid.width], [grid.height]])).all(axis=0))
    corners, (columns, rows) = divmod(pixels[:, inside].astype(int), WINDOW_SIZE)
    for top, left in np.unique(corners[::-1], axis=1).T.tolist():
        here = (corners[0] == left) & (corners[1] == top)
        window = Window(left * WINDOW_SIZE, top * WINDOW_SIZE, WINDOW_SIZE, WINDOW_SIZE)
        values[inside[here]] = source.runs(window).at(rows[here] * WINDOW_SIZE + columns[here])
    return values
