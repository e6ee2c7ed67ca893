"""A map against polygons that label its ground."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure.area import earth_of
from tidewood.measure.classes import check_shows_absence, foreground
from tidewood.measure.maps import UNOBSERVED, Map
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


def overlay_polygons(
    source: Map, reference: Reference, sheet: Sheet, polygons: "GeoSeries"
) -> dict[tuple[int, int], float]:
    """Hectares by mapped and reference value."""
    grid, surveyed = source.grid, reference.surveyed_zones()
    with feedback.stage(0, 0.5):
        ground = tally_values(grid, source.runs, source.name, surveyed).total
    check_shows_absence(source, ground)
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
        inside = tally_values(grid, source.runs, source.name, zones)
    zones.check_observed(observed_hectares(inside.total))
    by_label = {value: sums for value, (_, sums) in zip(values, inside.by_zone, strict=True)}
    by_label.pop(UNOBSERVED, None)
    classes, folded = source.classes(ground), {}
    background = next((c.value for c in classes if not foreground([c])), None)
    if background is None and len(by_label) == 1:
        # A land-cover map has no background, so its other classes together stand for one.
        background, folded = OTHER, {c.value: OTHER for c in classes if c.value not in by_label}
    # Polygons of the background say that the ground with no polygon is unknown.
    if background is not None and background not in by_label:
        by_label[background] = {v: max(0, ha - inside.total.get(v, 0)) for v, ha in ground.items()}
        if not surveyed:
            feedback.warn(
                "All ground outside the reference polygons counts as other; if they cover only a "
                "part of the map, outline it with --surveyed."
            )
    hectares: defaultdict[tuple[int, int], float] = defaultdict(float)
    for label, sums in by_label.items():
        for mapped in sums.keys() - {UNOBSERVED}:
            hectares[folded.get(mapped, mapped), label] += sums[mapped]
    if not hectares:
        zones.check_observed(0)
    return hectares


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
