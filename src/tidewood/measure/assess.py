"""From a map and reference data of any kind to an assessment, tables and a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.measure import pages
from tidewood.measure.assessment import Assessment
from tidewood.measure.classes import choose_classes
from tidewood.measure.full_reference import Overlay, overlay_polygons, overlay_raster
from tidewood.measure.maps import Map, MapSource, open_map
from tidewood.measure.reference import Reference
from tidewood.measure.reference_points import read_points
from tidewood.measure.scores import confusion_matrix
from tidewood.measure.tables import Table, check_table_name, write_table
from tidewood.measure.tally import add_hectares, tally_values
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
    if reference.is_raster:
        return _against_overlay(overlay_raster(source, reference), wanted)
    sheet = read_sheet(VectorSource.parse(reference.path))
    if sheet.geometry is not None:
        dimension = shapely.get_dimensions(sheet.geometry.to_numpy()).max(initial=0)
        if dimension == 2:
            overlay = overlay_polygons(source, reference, sheet, sheet.geometry)
            return _against_overlay(overlay, wanted)
        if dimension == 1:
            raise TidewoodError(
                "{path} holds lines; give labelled points, polygons or a raster.", path=sheet.name
            )
    if reference.surveyed:
        raise TidewoodError("Points stand for the whole map; leave out --surveyed.")
    return _against_points(source, reference, sheet, wanted)


def _against_overlay(overlay: Overlay, wanted: Sequence[str]) -> Assessment:
    pairs = np.array(list(overlay.hectares))
    found = np.unique(pairs).tolist()
    classes = overlay.source.classes(found)
    mapped, truth = np.searchsorted([entry.value for entry in classes], pairs).T
    matrix = confusion_matrix(mapped, truth, len(classes), np.array([*overlay.hectares.values()]))
    hectares = add_hectares({value: area} for (value, _), area in overlay.hectares.items())
    return Assessment(classes, choose_classes(wanted, overlay.source, found), matrix, hectares)


def _against_points(
    source: Map, reference: Reference, sheet: Sheet, wanted: Sequence[str]
) -> Assessment:
    hectares = tally_values(source.grid, source.read, source.name).total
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
            margin = sample.area(is_class, points.mapped == entry.value).margin
            if is_class.any() and (unseen := sample.unseen_hectares(is_class)) > 2 * margin:
                feedback.warn(
                    "No point met {name} in a large class of the map, where up to {hectares:,.1f} "
                    "ha more could lie unseen; label more points to rule that out.",
                    name=entry.name,
                    hectares=unseen,
                )
    return Assessment(classes, chosen, matrix, hectares, points, counts)
