"""The fields that say how to read a field survey."""

from pathlib import Path

from qgis.core import (
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameters,
    QgsProviderRegistry,
)

from ..i18n import tr
from .field import Run
from .inputs import ANY_TABLE, Crs, Switch, Text, Vector

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


class FieldSheet(Vector):
    """An untouched CSV file or workbook goes as it is, since QGIS takes a title for its header."""

    def values(self, run: Run) -> list[str]:
        if isinstance(run.parameters.get(self.name), QgsProcessingFeatureSourceDefinition):
            return super().values(run)
        layer = run.layer(self.name, QgsProcessingParameters.parameterAsVectorLayer)
        if layer is None or layer.providerType() != "ogr" or layer.isSpatial():
            return super().values(run)
        parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
        is_changed = (
            layer.subsetString()
            or layer.isModified()
            or layer.fields().names() != layer.dataProvider().fields().names()
        )
        if is_changed or Path(parts["path"]).suffix.lower() not in SHEET_SUFFIXES:
            return super().values(run)
        run.note_input(layer)
        sheet = parts.get("layerName")
        return [f"{parts['path']}|layername={sheet}" if sheet else parts["path"]]


def _column(name: str, flag: str, label: str, tooltip: str) -> Text:
    return Text(name, flag, label, tooltip, optional=True, advanced=True)


SURVEY = (
    FieldSheet(
        "PLOTS",
        "--plots",
        tr("Field plots"),
        tr(
            "Points, polygons, or a CSV file or spreadsheet with coordinates. It has a column for "
            "each species or a row for each tree, unless a table of species is given too."
        ),
        geometry=ANY_TABLE,
    ),
    FieldSheet(
        "SHARES",
        "--shares",
        tr("Table of species"),
        tr("Only needed when the species are in another file. It is joined by plot name."),
        geometry=ANY_TABLE,
        optional=True,
    ),
    Text(
        "SPECIES",
        "--species",
        tr("Species columns"),
        tr(
            "Columns of shares, percentages, counts or basal areas, as in KO,AC,SC or *_BA. Leave "
            "it empty to have them recognised."
        ),
        optional=True,
    ),
    _column(
        "PLOT_COLUMN",
        "--plot-column",
        tr("Column of plot names"),
        tr("Only needed when it is not called plot, plot_id, name, id or the like."),
    ),
    _column(
        "SHARES_PLOT_COLUMN",
        "--shares-plot-column",
        tr("Column of plot names in the table of species"),
        tr("Only needed when its heading is not that in the field plots."),
    ),
    _column(
        "SPECIES_COLUMN",
        "--species-column",
        tr("Column of each tree's species"),
        tr("For a sheet with a row for each tree, when the column is not called species."),
    ),
    _column(
        "AMOUNT_COLUMN",
        "--amount-column",
        tr("Column of each row's amount"),
        tr("A count, cover or basal area. Without one, each row counts as one stem."),
    ),
    _column(
        "DIAMETER_COLUMN",
        "--diameter-column",
        tr("Column of each tree's diameter"),
        tr("Gives shares of basal area, in place of shares of stems."),
    ),
    Switch(
        "INCLUDE_DEAD",
        "--include-dead",
        tr("Count dead trees"),
        tr("Trees that a status column marks as dead are otherwise left out."),
        advanced=True,
    ),
    Crs(
        "PLOTS_CRS",
        "--plots-crs",
        tr("CRS of a table's coordinates"),
        tr("Without it, degrees are WGS 84, and eastings and northings are in the features' CRS."),
        optional=True,
        advanced=True,
    ),
)

TEST_SITES = (
    FieldSheet(
        "SITES",
        "--sites",
        tr("Test sites"),
        tr(
            "Other places, where only the order of the species is known: KO for a pure stand, or "
            "KO > AC for a mixed one. The report then has the rank-order test."
        ),
        geometry=ANY_TABLE,
        optional=True,
    ),
    _column(
        "SITE_COLUMN",
        "--site-column",
        tr("Column of the test sites' order of species"),
        tr("Only needed when it is not called community, class or species."),
    ),
)
