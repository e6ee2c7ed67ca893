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
from tidewood.measure.coverage import StripCover, edges_of
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.measure.placement import Placed, place
from tidewood.measure.zones import Zones

MOST_CLASSES = 1000
WHOLE_MAP = "whole map"
# Running sums leave traces of about 1e-16 outside a polygon.
SMALLEST_HECTARES = 1e-10

Hectares = dict[int, float]
Part = tuple[slice, slice]
# Adds up a part of a window by value, given the hectares of its pixels.
Adder = Callable[[Part, Floats], Hectares]


@dataclass(frozen=True)
class Tally:
    """Hectares by value. A zone's ground beyond the map counts as unobserved."""

    total: Hectares  # of all zones together, with overlaps counted once; or of the whole map
    by_zone: list[tuple[dict[str, Any], Hectares]]


def tally_map(source: Map, zones: Zones | None = None) -> Tally:
    """Hectares by class; of a probability raster, the expected hectares."""
    if not source.is_probability:
        return tally_values(source.grid, source.read, source.name, zones)

    def expected(window: Window) -> list[Adder]:
        layers, observed = source.read_probabilities(window)
        shares = {**dict(zip(source.legend, layers, strict=False)), UNOBSERVED: ~observed}
        return [
            lambda part, hectares: {
                value: float(np.einsum("ij,ij", layer[part], hectares))
                for value, layer in shares.items()
            }
        ]

    return _tally(source.grid, expected, 1, zones)[0]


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
    seen: set[int] = set()

    def adder(values: np.ndarray, name: str) -> Adder:
        def add_up(part: Part, hectares: Floats) -> Hectares:
            sums = sum_by_value(values[part], hectares)
            seen.update(sums)
            check_class_count(len(seen), name, limit)
            return sums

        return add_up

    return _tally(grid, lambda window: [*map(adder, read(window), names)], len(names), zones)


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


def _tally(
    grid: Grid, adders_of: Callable[[Window], list[Adder]], layers: int, zones: Zones | None
) -> list[Tally]:
    if zones is None:
        totals: list[Hectares] = [{}] * layers
        for window in windows_with_progress(grid):
            hectares = pixel_hectares(grid, window)
            totals = [
                add_hectares([total, add_up(np.s_[:, :], hectares)])
                for total, add_up in zip(totals, adders_of(window), strict=True)
            ]
        return [Tally(total, [({"zone": WHOLE_MAP}, total)]) for total in totals]

    placed = _place_with_union(zones, grid)
    sums: list[list[Counter[int]]] = [[Counter() for _ in placed.shapes] for _ in range(layers)]
    for window, covers in _covered_windows(grid, placed.shapes):
        adders, hectares = adders_of(window), pixel_hectares(grid, window)
        for index, cover in covers:
            part, shares = cover.within(window)
            shares *= hectares[part]
            for layer, add_up in zip(sums, adders, strict=True):
                layer[index].update(add_up(part, shares))
    return [_by_zone(layer, placed, zones) for layer in sums]


def _by_zone(sums: Sequence[Mapping[int, float]], placed: Placed, zones: Zones) -> Tally:
    whole = [
        add_hectares([on_map, {UNOBSERVED: max(0.0, hectares - sum(on_map.values()))}])
        for on_map, hectares in zip(sums, placed.overhanging_hectares, strict=True)
    ]
    count = len(zones.names)
    by_zone = [(zones.columns(index), whole[index]) for index in range(count)]
    return Tally(add_hectares(whole[count:] or whole), by_zone)


def _place_with_union(zones: Zones, grid: Grid) -> Placed:
    """The zones on the grid. If any overlap, their union follows, to give an honest total."""
    in_degrees = zones.in_degrees(grid)
    union = shapely.disjoint_subset_union_all(in_degrees)
    if union.area < shapely.area(in_degrees).sum() * (1 - 1e-7):
        in_degrees = np.append(in_degrees, union)
    return place(in_degrees, grid)


def _covered_windows(
    grid: Grid, shapes: np.ndarray
) -> Iterator[tuple[Window, list[tuple[int, StripCover]]]]:
    _, tops, _, bottoms = shapely.bounds(shapes).T
    edges: dict[int, Floats] = {}
    for window in windows_with_progress(grid):
        if window.col_off == 0:
            top, bottom = window.row_off, window.row_off + window.height
            edges = {
                index: edges[index] if index in edges else edges_of(shapes[index])
                for index in np.flatnonzero((tops < bottom) & (bottoms > top)).tolist()
            }
            strip = [(index, StripCover(zone, top, bottom)) for index, zone in edges.items()]
        left, right = window.col_off, window.col_off + window.width
        if covers := [
            (i, cover) for i, cover in strip if cover.left < right and cover.right > left
        ]:
            yield window, covers
