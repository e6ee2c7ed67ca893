"""Named zones, and the hectares of every value of a map in each of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import Floats, pixel_hectares
from tidewood.measure.classes import check_class_count
from tidewood.measure.coverage import StripCover, edges_of
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.measure.placement import place, to_degrees
from tidewood.vectors import VectorSource, read_features

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

WHOLE_MAP = "whole map"
NAME_FIELDS = ("name", "nom", "nombre", "nome", "nama", "zone", "site", "estuary")
# Running sums leave traces of about 1e-16 outside a polygon.
SMALLEST_HECTARES = 1e-10

Part = tuple[slice, slice]
# Given a window, returns the function that adds up a part of it by value, with these hectares.
WindowReader = Callable[[Window], Callable[[Part, Floats], Mapping[int, float]]]
Hectares = dict[int, float]


@dataclass(frozen=True)
class Zones:
    source: VectorSource
    names: list[str]
    features: "GeoDataFrame"

    @classmethod
    def read(cls, source: VectorSource, name_field: str | None = None) -> "Zones":
        features = read_features(source)
        if not (shapely.get_dimensions(features.geometry.to_numpy()) == 2).any():
            raise TidewoodError("{path} holds no polygons; choose a polygon layer.", path=source)
        field = find_field(features, name_field, source) if name_field else _name_field(features)
        labels = labels_of(features, field) if field else [None] * len(features)
        names = [label or f"zone {number}" for number, label in enumerate(labels, start=1)]
        return cls(source, names, features)

    def columns(self, index: int) -> dict[str, Any]:
        """Names may repeat, so a table also gives each zone's place in its layer."""
        return {"zone": self.names[index], "zone_number": index + 1}


@dataclass(frozen=True)
class Tally:
    """Hectares by value. A zone's ground beyond the map counts as unobserved."""

    total: Hectares  # of all zones together, with overlaps counted once; or of the whole map
    by_zone: list[tuple[dict[str, Any], Hectares]]


def find_field(features: "GeoDataFrame", name: str, source: VectorSource) -> str:
    fields = [field for field in features.columns if field != features.geometry.name]
    matches = [field for field in fields if field.casefold() == name.strip().casefold()]
    if not matches:
        raise TidewoodError(
            "{path} has no field named {name}; choose one of: {fields}.",
            path=source,
            name=name,
            fields=", ".join(fields),
        )
    return name if name in matches else str(matches[0])


def labels_of(features: "GeoDataFrame", field: str) -> list[str | None]:
    """A field as text, None where blank. One blank makes pandas read whole numbers as floats."""
    column = features[field]
    texts = [
        str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in column
    ]
    return [
        None if blank or not text.strip() else text
        for text, blank in zip(texts, column.isna(), strict=True)
    ]


def tally_map(source: Map, zones: Zones | None = None) -> Tally:
    """Hectares by class; of a probability raster, the expected hectares."""

    def expected(window: Window) -> Callable[[Part, Floats], Hectares]:
        layers, observed = source.read_probabilities(window)
        by_value = {**dict(zip(source.legend, layers, strict=False)), UNOBSERVED: ~observed}
        return lambda part, hectares: {
            value: float((layer[part] * hectares).sum()) for value, layer in by_value.items()
        }

    reader = expected if source.is_probability else by_value(source.read, source.name)
    return tally(source.grid, reader, zones)


def by_value(read: Callable[[Window], np.ndarray], name: str | None = None) -> WindowReader:
    """With a `name`, a raster of too many values to be classes is refused."""
    seen: set[int] = set()

    def reader(window: Window) -> Callable[[Part, Floats], Hectares]:
        values = read(window)

        def add_up(part: Part, hectares: Floats) -> Hectares:
            sums = sum_by_value(values[part], hectares)
            if name:
                seen.update(sums)
                check_class_count(len(seen), name)
            return sums

        return add_up

    return reader


def sum_by_value(values: np.ndarray, weights: Floats) -> Hectares:
    # Maps come in long runs of one value, and adding up runs is faster than sorting pixels.
    flat = values.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    runs = flat[starts]
    distinct = np.unique(runs)
    sums = np.bincount(distinct.searchsorted(runs), np.add.reduceat(weights.ravel(), starts))
    return dict(zip(distinct.tolist(), sums.tolist(), strict=True))


def tally(grid: Grid, reader: WindowReader, zones: Zones | None = None) -> Tally:
    if zones is None:
        total: Counter[int] = Counter()
        for window in windows_with_progress(grid):
            total.update(reader(window)(np.s_[:, :], pixel_hectares(grid, window)))
        return Tally(_tidy(total), [({"zone": WHOLE_MAP}, _tidy(total))])

    shapes, overhanging = _place_with_union(zones, grid)
    sums: list[Counter[int]] = [Counter() for _ in shapes]
    for window, covers in _covered_windows(grid, shapes):
        add_up, hectares = reader(window), pixel_hectares(grid, window)
        for index, cover in covers:
            part, shares = cover.within(window)
            sums[index].update(add_up(part, np.multiply(shares, hectares[part], out=shares)))
    for zone_sums, whole in zip(sums, overhanging, strict=True):
        zone_sums.update({UNOBSERVED: max(0.0, whole - zone_sums.total())})
    count = len(zones.names)
    by_zone = [(zones.columns(index), _tidy(sums[index])) for index in range(count)]
    return Tally(add_hectares(sums[count:] or sums), by_zone)


def add_hectares(tallies: Sequence[Mapping[int, float]]) -> Hectares:
    total: Counter[int] = Counter()
    for hectares in tallies:
        total.update(hectares)
    return _tidy(total)


def windows_with_progress(grid: Grid) -> Iterator[Window]:
    for window in grid.windows(WINDOW_SIZE):
        if window.col_off == 0:
            feedback.progress(window.row_off / grid.height)
        yield window


def _place_with_union(zones: Zones, grid: Grid) -> tuple[np.ndarray, Floats]:
    """The zones on the grid. If any overlap, their union follows, to give an honest total."""
    shapes, crs = zones.features.geometry.to_numpy(), zones.features.crs
    in_degrees = to_degrees(shapes, crs, grid)
    union = shapely.disjoint_subset_union_all(in_degrees)
    if union.area < shapely.area(in_degrees).sum() * (1 - 1e-7):
        in_degrees = np.append(in_degrees, union)
    placed = place(in_degrees, grid)
    return placed.shapes, placed.overhanging_hectares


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


def _tidy(sums: Mapping[int, float]) -> Hectares:
    return {value: float(sums[value]) for value in sorted(sums) if sums[value] > SMALLEST_HECTARES}


def _name_field(features: "GeoDataFrame") -> str | None:
    fields = [field for field in features.columns if field != features.geometry.name]
    named = [field for name in NAME_FIELDS for field in fields if field.casefold() == name]
    texts = [field for field in fields if features[field].dtype.kind == "O"]
    return next(iter(named + texts), None)
