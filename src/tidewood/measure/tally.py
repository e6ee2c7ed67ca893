"""The hectares of every value of a raster, on the whole grid or in each zone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import Floats, pixel_hectares, run_hectares
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.measure.runs import Runs
from tidewood.measure.zones import Zones

MOST_CLASSES = 1000
WHOLE_MAP = "whole map"
SMALLEST_HECTARES = 1e-10

Hectares = dict[int, float]
# The number of a tally, a window's runs, and what gives their hectares, however they are cut.
_Part = tuple[int, Runs, Callable[[Runs], Floats]]


@dataclass(frozen=True)
class Tally:
    """Hectares by value. A zone's ground beyond the map counts as unobserved."""

    total: Hectares  # of all zones together, with overlaps counted once; or of the whole map
    by_zone: list[tuple[dict[str, Any], Hectares]]


def tally_map(source: Map, zones: Zones | None = None) -> Tally:
    """Hectares by class; of a probability raster, the expected hectares."""
    if not source.is_probability:
        return tally_values(source.grid, source.runs, source.name, zones)

    def read(window: Window) -> Iterator[_Part]:
        layers, observed = source.read_probabilities(window)
        whole = pixel_hectares(source.grid, window)
        rows = Runs.of(np.zeros_like(observed))
        for value, share in (*zip(source.legend, layers, strict=False), (UNOBSERVED, ~observed)):
            yield 0, rows.holding(np.full(window.height, value)), partial(_sums, whole * share)

    return _add_up(source.grid, read, [source.name], zones, MOST_CLASSES)[0]


def tally_values(
    grid: Grid,
    read: Callable[[Window], Runs],
    name: str,
    zones: Zones | None = None,
    limit: int = MOST_CLASSES,
) -> Tally:
    return tally_layers(grid, lambda window: [read(window)], [name], zones, limit)[0]


def tally_layers(
    grid: Grid,
    read: Callable[[Window], Sequence[Runs]],
    names: Sequence[str],
    zones: Zones | None = None,
    limit: int = MOST_CLASSES,
) -> list[Tally]:
    """A tally of each layer that `read` gives, in one pass."""

    def parts(window: Window) -> Iterator[_Part]:
        for number, runs in enumerate(read(window)):
            yield number, runs, lambda cut: run_hectares(grid, window, cut.starts, cut.lengths)

    return _add_up(grid, parts, names, zones, limit)


def observed_hectares(sums: Hectares) -> float:
    return sum((hectares for value, hectares in sums.items() if value != UNOBSERVED), 0.0)


def add_hectares(parts: Iterable[Mapping[int, float]]) -> Hectares:
    total: Counter[int] = Counter()
    for hectares in parts:
        total.update(hectares)
    return {key: float(total[key]) for key in sorted(total) if total[key] > SMALLEST_HECTARES}


def windows_with_progress(grid: Grid) -> Iterator[Window]:
    for window in grid.windows(WINDOW_SIZE):
        if window.col_off == 0:
            feedback.progress(window.row_off / grid.height)
        yield window


def _sums(pixels: Floats, runs: Runs) -> Floats:
    return np.add.reduceat(pixels.ravel(), runs.starts)


def _add_up(
    grid: Grid,
    read: Callable[[Window], Iterable[_Part]],
    names: Sequence[str],
    zones: Zones | None,
    limit: int,
) -> list[Tally]:
    cover = zones.cover(grid) if zones else None
    overhangs = cover.overhanging_hectares if cover else np.zeros(1)
    sums: list[list[Hectares]] = [[{} for _ in overhangs] for _ in names]
    seen: set[int] = set()
    for window in windows_with_progress(grid):
        if cover and not cover.reaches(window):
            continue
        for number, runs, measure in read(window):
            if cover:
                found = cover.share_out(window, runs, measure)
            else:
                found = ((0, *each) for each in runs.sums(measure(runs)).items())
            for zone, value, hectares in found:
                seen.add(value)
                if len(seen) > limit:
                    raise TidewoodError(
                        "{name} has too many different values to be a class map; choose a "
                        "classified raster.",
                        name=names[number],
                    )
                sums[number][zone][value] = sums[number][zone].get(value, 0.0) + hectares
    return [_tally(layer, overhangs, zones) for layer in sums]


def _tally(on_map: Sequence[Hectares], overhangs: Floats, zones: Zones | None) -> Tally:
    whole = [
        add_hectares([sums, {UNOBSERVED: max(0.0, hectares - sum(sums.values()))}])
        for sums, hectares in zip(on_map, overhangs, strict=True)
    ]
    columns = zones.columns() if zones else [{"zone": WHOLE_MAP}]
    union = whole[len(columns) :]
    return Tally(add_hectares(union or whole), list(zip(columns, whole, strict=False)))
