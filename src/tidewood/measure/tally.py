"""The hectares of every value of a raster, on the whole grid or in each zone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import Floats, pixel_hectares
from tidewood.measure.coverage import Outlines, Spans, ranges
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.measure.placement import Placed, place
from tidewood.measure.zones import Zones

MOST_CLASSES = 1000
WHOLE_MAP = "whole map"
SMALLEST_HECTARES = 1e-10
# Many zones over the same ground are added up in turns, so that memory stays flat.
MOST_RUNS_AT_ONCE = 1 << 20

Hectares = dict[int, float]
# A window's values, and the share of each pixel that counts if it is not the whole.
Layer = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class Tally:
    """Hectares by value. A zone's ground beyond the map counts as unobserved."""

    total: Hectares  # of all zones together, with overlaps counted once; or of the whole map
    by_zone: list[tuple[dict[str, Any], Hectares]]


def tally_map(source: Map, zones: Zones | None = None) -> Tally:
    """Hectares by class; of a probability raster, the expected hectares."""
    if not source.is_probability:
        return tally_values(source.grid, source.read, source.name, zones)

    def read(window: Window) -> list[Layer]:
        layers, observed = source.read_probabilities(window)
        shares = {**dict(zip(source.legend, layers, strict=False)), UNOBSERVED: ~observed}
        return [(np.full(observed.shape, key, np.int32), share) for key, share in shares.items()]

    placed = _place_with_union(zones, source.grid)
    sums = _add_up(source.grid, read, [source.name] * (len(source.legend) + 1), placed)
    return _tally([add_hectares(parts) for parts in zip(*sums, strict=True)], zones, placed)


def tally_values(
    grid: Grid,
    read: Callable[[Window], np.ndarray],
    name: str,
    zones: Zones | None = None,
    limit: int = MOST_CLASSES,
) -> Tally:
    return tally_layers(grid, lambda window: [read(window)], [name], zones, limit)[0]


def tally_layers(
    grid: Grid,
    read: Callable[[Window], Sequence[np.ndarray]],
    names: Sequence[str],
    zones: Zones | None = None,
    limit: int = MOST_CLASSES,
) -> list[Tally]:
    """A tally of each layer that `read` gives, in one pass."""
    placed = _place_with_union(zones, grid)
    sums = _add_up(grid, lambda window: [(v, None) for v in read(window)], names, placed, limit)
    return [_tally(layer, zones, placed) for layer in sums]


def check_class_count(count: int, name: str, limit: int = MOST_CLASSES) -> None:
    if count > limit:
        raise TidewoodError(
            "{name} has too many different values to be a class map; choose a classified raster.",
            name=name,
        )


def observed_hectares(sums: Hectares) -> float:
    return sum((hectares for value, hectares in sums.items() if value != UNOBSERVED), 0.0)


def add_hectares(parts: Iterable[Mapping[int, float]]) -> Hectares:
    total: Counter[int] = Counter()
    for hectares in parts:
        total.update(hectares)
    return {key: float(total[key]) for key in sorted(total) if total[key] > SMALLEST_HECTARES}


def runs_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run of one value, and where it starts. Maps have far fewer runs than pixels."""
    flat = values.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    return flat[starts], starts


def sum_by_value(values: np.ndarray, weights: Floats) -> Hectares:
    runs, starts = runs_of(values)
    distinct = np.unique(runs)
    sums = np.bincount(distinct.searchsorted(runs), np.add.reduceat(weights.ravel(), starts))
    return dict(zip(distinct.tolist(), sums.tolist(), strict=True))


def windows_with_progress(grid: Grid, size: int = WINDOW_SIZE) -> Iterator[Window]:
    for window in grid.windows(size):
        if window.col_off == 0:
            feedback.progress(window.row_off / grid.height)
        yield window


def _add_up(
    grid: Grid,
    read: Callable[[Window], Sequence[Layer]],
    names: Sequence[str],
    placed: Placed | None,
    limit: int = MOST_CLASSES,
) -> list[list[Hectares]]:
    """For each layer and each shape, or for the whole grid as one shape."""
    sums: list[list[Hectares]] = [[{} for _ in (placed.shapes if placed else [0])] for _ in names]
    seen: set[int] = set()
    for window, spans in _covered_windows(grid, placed):
        whole = pixel_hectares(grid, window)
        for name, by_shape, (values, share) in zip(names, sums, read(window), strict=False):
            hectares = whole if share is None else whole * share
            for shape, value, area in _in_spans(values, hectares, spans):
                seen.add(value)
                check_class_count(len(seen), name, limit)
                by_shape[shape][value] = by_shape[shape].get(value, 0.0) + area
    return sums


def _in_spans(
    values: np.ndarray, hectares: Floats, spans: Spans
) -> Iterator[tuple[int, int, float]]:
    """Shape, value and hectares. Runs are cut where spans end, so that a span is whole runs."""
    flat, offsets = values.ravel(), spans.rows * values.shape[1]
    span_starts, span_ends = offsets + spans.starts, offsets + spans.ends
    is_start = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_start[1:-1])
    is_start[span_starts] = is_start[span_ends] = True
    starts = np.flatnonzero(is_start)
    run_at = np.empty(flat.size + 1, np.int32)
    run_at[starts] = np.arange(len(starts))
    run_hectares, run_values = np.add.reduceat(hectares.ravel(), starts[:-1]), flat[starts[:-1]]
    distinct = np.unique(run_values)
    codes = distinct.searchsorted(run_values)
    firsts = run_at[span_starts]
    counts = run_at[span_ends] - firsts
    turns = np.flatnonzero(np.diff(np.cumsum(counts) // MOST_RUNS_AT_ONCE)) + 1
    for turn in np.split(np.arange(len(counts)), turns):
        shapes, covers = spans.shapes[turn], spans.covers[turn]
        present = np.flatnonzero(np.bincount(shapes))
        span, runs = ranges(firsts[turn], counts[turn])
        keys = (present.searchsorted(shapes) * len(distinct))[span] + codes[runs]
        sums = np.bincount(keys, covers[span] * run_hectares[runs])
        shape, code = divmod(found := np.flatnonzero(sums), len(distinct))
        yield from zip(
            present[shape].tolist(), distinct[code].tolist(), sums[found].tolist(), strict=True
        )


def _tally(sums: Sequence[Hectares], zones: Zones | None, placed: Placed | None) -> Tally:
    if not (zones and placed):
        return Tally(add_hectares(sums), [({"zone": WHOLE_MAP}, add_hectares(sums))])
    whole = [
        add_hectares([on_map, {UNOBSERVED: max(0.0, hectares - sum(on_map.values()))}])
        for on_map, hectares in zip(sums, placed.overhanging_hectares, strict=True)
    ]
    count = len(zones.names)
    by_zone = [(zones.columns(index), whole[index]) for index in range(count)]
    return Tally(add_hectares(whole[count:] or whole), by_zone)


def _place_with_union(zones: Zones | None, grid: Grid) -> Placed | None:
    """The zones on the grid. If any overlap, their union follows, to give an honest total."""
    if zones is None:
        return None
    in_degrees = zones.in_degrees(grid)
    union = shapely.disjoint_subset_union_all(in_degrees)
    if union.area < shapely.area(in_degrees).sum() * (1 - 1e-7):
        in_degrees = np.append(in_degrees, union)
    return place(in_degrees, grid)


def _covered_windows(grid: Grid, placed: Placed | None) -> Iterator[tuple[Window, Spans]]:
    outlines = Outlines(placed.shapes) if placed else None
    for window in windows_with_progress(grid):
        if not outlines:  # One span that runs on through all the window's rows
            zero, size = np.zeros(1, np.intp), np.array([window.width * window.height])
            yield window, Spans(zero, zero, zero, size, np.ones(1))
            continue
        if window.col_off == 0:
            strip = outlines.spans(window.row_off, window.row_off + window.height)
            by_column = dict(strip.by_block(WINDOW_SIZE))
        if window.col_off in by_column:
            yield window, by_column[window.col_off]
