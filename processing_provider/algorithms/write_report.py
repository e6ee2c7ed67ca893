from ...i18n import tr
from .. import measure_fields as shared
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import POINTS, Raster, Rasters, Text, Vector
from ..outputs import FileOutput, NumberResult

ALGORITHM = Declaration(
    id="writereport",
    name=tr("Write monitoring report"),
    group="measuring",
    command=["report"],
    tags=tr("report,monitoring,html,print,hectares,change").split(","),
    help=tr(
        "Writes one printable page with the map over its imagery, hectares, change and "
        "accuracy.\n\n"
        "Earlier maps add change, and a labelled validation sample adds a confidence interval.\n\n"
        "The page also holds the model's card, checksums of the inputs, and the commands that "
        "make it again. It is one file, and needs no network."
    ),
    example={"INPUT": "map_2025.tif", "EARLIER": ["map_2021.tif"], "OUTPUT": "report.html"},
    fields=[
        Rasters(
            "EARLIER",
            POSITIONAL,
            tr("Earlier maps"),
            tr("Oldest first. Change is measured since the first."),
            optional=True,
        ),
        Raster("INPUT", POSITIONAL, tr("Map"), tr("A class or probability raster, on any grid.")),
        Text("TITLE", "--title", tr("Title"), tr("The report's heading."), optional=True),
        Raster(
            "IMAGE",
            "--image",
            tr("Imagery under the map"),
            tr(
                "Without it, the imagery that the map was made from is shown, if it is still there."
            ),
            optional=True,
        ),
        *shared.ZONES,
        *shared.REFERENCE,
        Vector(
            "CHANGE_SAMPLE",
            "--change-sample",
            tr("Validation sample of the change map"),
            tr("Once labelled, it gives loss and gain their own intervals."),
            geometry=POINTS,
            optional=True,
        ),
        *shared.DATES,
        shared.CLASSES,
        *shared.READING,
        FileOutput(
            "OUTPUT",
            "--output",
            tr("Monitoring report"),
            tr("The results as one page that can be printed."),
            filter=shared.HTML_FILES,
        ),
        NumberResult("HECTARES", "hectares", tr("Hectares mapped")),
        NumberResult(
            "ESTIMATED_HECTARES",
            "estimated_hectares",
            tr("Hectares, corrected for the map's errors"),
        ),
        shared.MARGIN,
        shared.GAIN,
        shared.LOSS,
        shared.UNOBSERVED,
    ],
)
