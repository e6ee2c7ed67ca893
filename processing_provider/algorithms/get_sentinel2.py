from ...i18n import tr
from ..algorithm import Declaration
from ..inputs import Extent, Lines, Number, Text, Vector
from ..outputs import TextResult
from ..preparing_fields import (
    COMPOSITE_METHOD,
    COMPOSITE_OPTIONS,
    COMPOSITE_RESULTS,
    Date,
    image_output,
)

ALGORITHM = Declaration(
    id="getsentinel2",
    name=tr("Get Sentinel-2 composite"),
    group="imagery",
    command=["sentinel2"],
    tags=tr("download,sentinel-2,stac,composite,median,low tide,cloud").split(","),
    help=tr(
        "Downloads a cloud-free Sentinel-2 composite of an estuary, ready to map.\n\n"
        "It sends the dates and the bounding box of the outline to a STAC catalogue, Earth Search "
        "unless you name another, and fetches only the parts of the clearest scenes that it "
        "needs. No account is needed.\n\n"
        "To compare two years, use the same months and the same kind of composite for both."
    ),
    example={
        "AREA": "estuary.gpkg",
        "START": "2024-01-01",
        "END": "2024-12-31",
        "OUTPUT": "2024.tif",
    },
    fields=[
        Vector(
            "AREA",
            "--area",
            tr("Outline of the estuary"),
            tr("Polygons in any CRS. They may span tiles and UTM zones."),
            optional=True,
        ),
        Extent(
            "EXTENT",
            "--extent",
            tr("Or an extent"),
            tr("Such as that of the map canvas."),
            optional=True,
        ),
        Date(
            "START",
            "--start",
            tr("First day"),
            tr("On cloudy coasts, allow several months."),
            days_ago=365,
        ),
        Date("END", "--end", tr("Last day"), tr("Scenes of this day are included.")),
        COMPOSITE_METHOD,
        Number(
            "LOOKS",
            "--looks",
            tr("Clear looks wanted"),
            tr("Scenes are added until every place has been seen clear this often."),
            default=12,
            minimum=1,
            maximum=50,
            decimals=0,
            advanced=True,
        ),
        Number(
            "MAX_CLOUD",
            "--max-cloud",
            tr("Most cloud, in percent"),
            tr("Scenes with more cloud over their whole tile are skipped."),
            default=80,
            minimum=0,
            maximum=100,
            decimals=0,
            advanced=True,
        ),
        Text(
            "CATALOGUE",
            "--catalogue",
            tr("STAC catalogue"),
            tr("The address of a STAC API with open downloads. Leave it empty for Earth Search."),
            optional=True,
            advanced=True,
        ),
        Lines(
            "COLLECTIONS",
            "--collection",
            tr("Collections"),
            tr("One on each line, the preferred one first. Leave it empty for Earth Search's."),
            optional=True,
            advanced=True,
        ),
        *COMPOSITE_OPTIONS,
        image_output(tr("Sentinel-2 composite")),
        *COMPOSITE_RESULTS,
        TextResult("DATES", "dates", tr("Dates used")),
    ],
)
