"""What Prepare imagery, Get Sentinel-2 composite and Pan-sharpen share."""

from dataclasses import dataclass

from qgis.core import (
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameters,
)
from qgis.PyQt.QtCore import QDate, Qt

from ..i18n import tr
from ..ui import styles
from .field import Parameter, Run
from .inputs import Choice, Crs, Number, Raster, Text, Vector
from .outputs import NumberResult, RasterOutput
from .setting_fields import THREADS


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Date(Parameter):
    days_ago: int = 0  # the day that the dialog opens on

    def definition(self) -> QgsProcessingParameterDefinition:
        kind = QgsProcessingParameterDateTime.Type.Date
        definition = QgsProcessingParameterDateTime(self.name, self.label, kind)
        definition.setGuiDefaultValueOverride(QDate.currentDate().addDays(-self.days_ago))
        return definition

    def values(self, run: Run) -> list[str]:
        date = run.read(self.name, QgsProcessingParameters.parameterAsDate)
        return [date.toString(Qt.DateFormat.ISODate)]


def image_output(label: str) -> RasterOutput:
    tooltip = tr("Named bands that every mapping algorithm takes with no settings.")
    return RasterOutput("OUTPUT", "--output", label, tooltip, style=styles.composite)


CLIP = Vector(
    "AREA",
    "--area",
    tr("Clip to"),
    tr("Polygons in any CRS. Ground outside them is left out."),
    optional=True,
)

COMPOSITE_METHOD = Choice(
    "METHOD",
    "--method",
    tr("Composite"),
    tr(
        "median takes each pixel's middle value among its clear dates. low-tide takes its driest "
        "dates, by the water index, since high tide hides the fringe."
    ),
    options=("median", "low-tide"),
)

COMPOSITE_OPTIONS = (
    Text(
        "KEEP",
        "--keep",
        tr("Bands to keep"),
        tr("For example: blue,green,red,nir,swir1"),
        optional=True,
        advanced=True,
    ),
    Crs(
        "TARGET_CRS",
        "--output-crs",
        tr("Output CRS"),
        tr("A projected CRS. Leave it unset to keep that of the finest image."),
        optional=True,
        advanced=True,
    ),
    Number(
        "RESOLUTION",
        "--resolution",
        tr("Output pixel size in metres"),
        tr("Leave it unset to keep that of the finest image."),
        minimum=0.001,
        decimals=3,
        optional=True,
        advanced=True,
    ),
    THREADS,
)

COMPOSITE_RESULTS = (
    RasterOutput(
        "COUNT",
        "--count",
        tr("Clear looks"),
        tr("On how many dates each pixel was seen clear."),
        optional=True,
    ),
    NumberResult("IMAGE_COUNT", "images", tr("Images used")),
    NumberResult("MEAN_LOOKS", "mean_looks", tr("Clear looks a pixel")),
    NumberResult("UNOBSERVED_PERCENT", "unobserved_percent", tr("Percent not observed")),
)

GAOFEN = (
    Text(
        "GAINS",
        "--gains",
        tr("Gaofen gains"),
        tr(
            "For Level 1A: the four gains published for its camera and year, in the order blue, "
            "green, red, near infrared."
        ),
        optional=True,
    ),
    Text(
        "BIASES",
        "--biases",
        tr("Gaofen biases"),
        tr("Radiance is the gain times the count, plus the bias. They are 0 unless given."),
        optional=True,
        advanced=True,
    ),
    Text(
        "IRRADIANCES",
        "--irradiances",
        tr("Gaofen solar irradiances"),
        tr("Four values in W/m²/µm, in place of the built-in ones."),
        optional=True,
        advanced=True,
    ),
    Number(
        "ELEVATION",
        "--elevation",
        tr("Gaofen ground height in metres"),
        tr(
            "Above the ellipsoid, for orthorectifying. It is 0 unless given, which suits the shore."
        ),
        decimals=1,
        optional=True,
        advanced=True,
    ),
    # After ELEVATION, because the command takes the last --elevation.
    Raster(
        "DEM",
        "--elevation",
        tr("Gaofen elevation model, instead"),
        tr("Heights in metres above the ellipsoid, for hilly ground."),
        optional=True,
        advanced=True,
    ),
)
