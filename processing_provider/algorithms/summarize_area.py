from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import Rasters
from ..measure_fields import CLASSES, DECIMAL_COMMA, PAGE, READING, UNOBSERVED, ZONES
from ..outputs import NumberResult, TableOutput, TextResult

ALGORITHM = Declaration(
    id="summarizearea",
    name=tr("Summarize area in hectares"),
    group="measuring",
    command=["area"],
    tags=tr("area,hectares,zones,zonal,histogram,table").split(","),
    help=tr(
        "Measures each class of a map in hectares, on the whole map or by zone.\n\n"
        "Area is measured on the ellipsoid, so it is right in any CRS, and a pixel that a zone "
        "cuts counts in part. Nodata, and a zone's ground beyond the map, is given apart as not "
        "observed.\n\n"
        "It takes anyone's class raster. A probability raster gives expected hectares."
    ),
    example={"INPUT": "mangroves.tif", "ZONES": "estuaries.gpkg", "OUTPUT": "hectares.xlsx"},
    fields=[
        Rasters(
            "INPUT",
            POSITIONAL,
            tr("Maps"),
            tr("Class or probability rasters. Several go into one table."),
        ),
        *ZONES,
        CLASSES,
        *READING,
        DECIMAL_COMMA,
        TableOutput(
            "OUTPUT",
            "--output",
            tr("Hectares"),
            tr("A row for each zone and class, with its hectares, share and unobserved hectares."),
        ),
        PAGE,
        NumberResult("HECTARES", "hectares", tr("Hectares of the classes of interest")),
        NumberResult("OBSERVED_HECTARES", "observed_hectares", tr("Hectares observed")),
        UNOBSERVED,
        TextResult("CLASS_HECTARES", "class_hectares", tr("Hectares of each class (JSON)")),
    ],
)
