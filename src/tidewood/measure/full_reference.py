"""A map against a raster or polygons that label all of the ground."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure.area import earth_of
from tidewood.measure.classes import foreground
from tidewood.measure.maps import UNOBSERVED, Map, MapSource, open_map
from tidewood.measure.pairs import MOST_PAIRS, aligned, check_comparable, pack, unpack
from tidewood.measure.placement import to_degrees
from tidewood.measure.reference import Reference, class_values, no_class_column
from tidewood.measure.tally import observed_hectares, tally_values
from tidewood.measure.zones import Zones
from tidewood.rasters import OTHER
from tidewood.sheets import Sheet
from tidewood.vectors import VectorSource

if TYPE_CHECKING:
    from geopandas import GeoSeries

# As a share of the polygons' area. Digitising leaves slivers; more means that they disagree.
MOST_OVERLAP = 0.001


@dataclass(frozen=True)
class Overlay:
    source: Map  # whose legend names the values
    hectares: dict[tuple[int, int], float]  # by mapped and reference value


def overlay_raster(source: Map, reference: Reference) -> Overlay:
    surveyed = _surveyed(reference)
    with open_map(MapSource(reference.path, **reference.reading)) as opened:
        mapped, truth = aligned([source, opened])
        sums = tally_values(
            mapped.grid,
            lambda window: pack(mapped.read(window), truth.read(window)),
            f"{mapped.name} or {truth.name}",
            surveyed,
            MOST_PAIRS,
        ).total
    if surveyed:
        surveyed.check_observed(observed_hectares(sums))
    check_comparable(mapped, truth, sums)
    sums.pop(UNOBSERVED, None)
    pairs = zip(*(values.tolist() for values in unpack(np.array(list(sums)))), strict=True)
    return Overlay(mapped, dict(zip(pairs, sums.values(), strict=True)))


def overlay_polygons(
    source: Map, reference: Reference, sheet: Sheet, polygons: "GeoSeries"
) -> Overlay:
    """Ground outside the polygons is "other", unless some of them are: then it is unknown."""
    grid, surveyed = source.grid, _surveyed(reference)
    with feedback.stage(0, 0.5):
        ground = tally_values(grid, source.read, source.name, surveyed).total
    labels = _labels(sheet, reference, source, list(ground))
    shapes = to_degrees(polygons.to_numpy(), polygons.crs, grid)
    values = np.unique(labels).tolist()
    merged = np.array([shapely.disjoint_subset_union_all(shapes[labels == v]) for v in values])
    least_area = shapely.area(merged).sum() * (1 - MOST_OVERLAP)
    if len(values) > 1 and shapely.union_all(merged).area < least_area:
        raise TidewoodError(
            "Polygons of different classes overlap in {path}; give each place one class.",
            path=sheet.name,
        )
    if surveyed:
        merged = shapely.intersection(merged, shapely.union_all(surveyed.in_degrees(grid)))
    layer, names = VectorSource.parse(reference.path), [str(value) for value in values]
    zones = Zones(layer, names, np.array(values), merged, earth_of(grid).geographic)
    with feedback.stage(0.5, 1):
        inside = tally_values(grid, source.read, source.name, zones)
    zones.check_observed(observed_hectares(inside.total))
    by_label = {value: sums for value, (_, sums) in zip(values, inside.by_zone, strict=True)}
    labelled = [source.describe(value) for value in values if value != UNOBSERVED]
    if OTHER in {*source.legend, *ground} and foreground(labelled) == labelled:
        by_label[OTHER] = {v: max(0.0, area - inside.total.get(v, 0)) for v, area in ground.items()}
        if not surveyed:
            feedback.warn(
                "All ground outside the reference polygons counts as other; if they cover only a "
                "part of the map, outline it with --surveyed."
            )
    return Overlay(
        source,
        {
            (mapped, label): hectares
            for label, sums in by_label.items()
            for mapped, hectares in sums.items()
            if UNOBSERVED not in (mapped, label)
        },
    )


def _labels(sheet: Sheet, reference: Reference, source: Map, found: list[int]) -> np.ndarray:
    if column := reference.class_column(sheet):
        return class_values(sheet, column, source, found)
    if len(classes := foreground(source.classes(found))) != 1:
        raise no_class_column(sheet)
    feedback.warn(
        "{path} has no field named reference or class, so every polygon counts as {name}.",
        path=sheet.name,
        name=classes[0].name,
    )
    return np.full(len(sheet.row_numbers), classes[0].value)


def _surveyed(reference: Reference) -> Zones | None:
    return Zones.read(VectorSource.parse(reference.surveyed)) if reference.surveyed else None
