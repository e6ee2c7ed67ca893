"""From a map and reference data of any kind to an assessment, tables and a page."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure import pages
from tidewood.measure.assessment import Assessment
from tidewood.measure.classes import check_shows_absence, choose_classes
from tidewood.measure.maps import UNOBSERVED, Map, MapSource, open_map
from tidewood.measure.pairs import MOST_PAIRS, aligned, check_comparable, read_pairs, unpack
from tidewood.measure.reference import Reference
from tidewood.measure.scores import confusion_matrix
from tidewood.measure.tables import Table, check_table_name, write_table
from tidewood.measure.tally import add_hectares, observed_hectares, tally_values
from tidewood.outputs import staged_outputs
from tidewood.sheets import Sheet, read_sheet
from tidewood.vectors import VectorSource


def assess_map(
    source: MapSource,
    reference: Reference,
    table: Path | None = None,
    matrix: Path | None = None,
    html: Path | None = None,
    wanted: Sequence[str] = (),
    decimal_comma: bool = False,
) -> dict[str, Any]:
    check_table_name(table)
    check_table_name(matrix)
    with (
        open_map(source) as opened,
        staged_outputs([*opened.files, *reference.files]) as staging,
        pages.cautions() as cautions,
    ):
        table, matrix, html = (path and staging.path(path) for path in (table, matrix, html))
        assessment = assess(opened, reference, wanted)
        if table:
            write_table(table, Table.of(assessment.records()), decimal_comma)
        if matrix:
            write_table(matrix, assessment.matrix_table(), decimal_comma)
        if html:
            blocks = [pages.KeyFigures(assessment.key_figures()), *cautions, *assessment.blocks()]
            pages.write_page(html, f"Accuracy of {opened.name}", blocks)
    return assessment.numbers()


def assess(source: Map, reference: Reference, wanted: Sequence[str] = ()) -> Assessment:
    """Vector references import their libraries as they need them, which a raster does not."""
    if reference.is_raster:
        return _against_raster(source, reference, wanted)
    import shapely

    from tidewood.measure.reference_polygons import overlay_polygons

    sheet = read_sheet(VectorSource.parse(reference.path))
    if sheet.geometry is not None:
        dimension = shapely.get_dimensions(sheet.geometry.to_numpy()).max(initial=0)
        if dimension == 2:
            hectares = overlay_polygons(source, reference, sheet, sheet.geometry)
            return _against_overlay(source, reference, hectares, wanted)
        if dimension == 1:
            raise TidewoodError(
                "{path} holds lines; give labelled points, polygons or a raster.", path=sheet.name
            )
    return _against_points(source, reference, sheet, wanted)


def _against_raster(source: Map, reference: Reference, wanted: Sequence[str]) -> Assessment:
    surveyed = reference.surveyed_zones()
    with open_map(MapSource(reference.path, **reference.reading)) as opened:
        mapped, truth = aligned([source, opened])
        read, names = partial(read_pairs, mapped, truth), f"{mapped.name} or {truth.name}"
        sums = tally_values(mapped.grid, read, names, surveyed, MOST_PAIRS).total
        if surveyed:
            surveyed.check_observed(observed_hectares(sums))
        check_comparable(mapped, truth, sums)
    sums.pop(UNOBSERVED, None)
    pairs = zip(*(values.tolist() for values in unpack(np.array(list(sums)))), strict=True)
    return _against_overlay(mapped, reference, dict(zip(pairs, sums.values(), strict=True)), wanted)


def _against_overlay(
    source: Map, reference: Reference, hectares: dict[tuple[int, int], float], wanted: Sequence[str]
) -> Assessment:
    """`hectares` are by mapped and reference value."""
    if reference.random_sample:
        raise TidewoodError("Only points can be a random sample; leave out --random-sample.")
    pairs = np.array(list(hectares))
    found = np.unique(pairs).tolist()
    classes = source.classes(found)
    mapped, truth = np.searchsorted([entry.value for entry in classes], pairs).T
    matrix = confusion_matrix(mapped, truth, len(classes), np.array([*hectares.values()]))
    as_mapped = add_hectares({value: area} for (value, _), area in hectares.items())
    return Assessment(classes, choose_classes(wanted, source, found), matrix, as_mapped)


def _against_points(
    source: Map, reference: Reference, sheet: Sheet, wanted: Sequence[str]
) -> Assessment:
    from tidewood.measure.reference_points import read_points

    if reference.surveyed:
        raise TidewoodError("Points stand for the whole map; leave out --surveyed.")
    hectares = tally_values(source.grid, source.runs, source.name).total
    check_shows_absence(source, hectares)
    points = read_points(sheet, reference, source, hectares)
    found = [*hectares, *np.unique(points.reference).tolist()]
    classes, chosen = source.classes(found), choose_classes(wanted, source, found)
    values = [entry.value for entry in classes]
    mapped, truth = np.searchsorted(values, [points.mapped, points.reference])
    matrix = counts = confusion_matrix(mapped, truth, len(classes))
    if sample := points.sample:
        matrix = confusion_matrix(mapped, truth, len(classes), sample.weights)
        for entry in chosen:
            is_class = points.reference == entry.value
            margin = sample.area(is_class).margin
            if is_class.any() and (unseen := sample.unseen_hectares(is_class)) > 2 * margin:
                feedback.warn(
                    "No point met {name} in a large class of the map, where up to {hectares:,.1f} "
                    "ha more could lie unseen; label more points to rule that out.",
                    name=entry.name,
                    hectares=unseen,
                )
    return Assessment(classes, chosen, matrix, hectares, points, counts)
