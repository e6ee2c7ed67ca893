from ...i18n import tr
from ...ui import styles
from .. import measure_fields as shared
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import Raster, Rasters
from ..outputs import NumberResult, RasterOutput, TableOutput

_MAP_HELP = tr("A class or probability raster, on any grid.")

ALGORITHM = Declaration(
    id="mapchange",
    name=tr("Map change between two dates"),
    group="measuring",
    command=["change"],
    tags=tr("change,gain,loss,transition,time series,monitoring").split(","),
    help=tr(
        "Maps gain, loss and stable ground, and measures them in hectares.\n\n"
        "Only ground that both dates observed is compared, so cloud and nodata are never change. "
        "With maps of the dates between, the page also plots area by date.\n\n"
        "Mapped change includes the errors of both maps. To learn how much is real, run Draw "
        "validation sample on the change map."
    ),
    example={"EARLIER": "map_2021.tif", "LATER": "map_2025.tif", "OUTPUT": "change.tif"},
    fields=[
        Raster("EARLIER", POSITIONAL, tr("Earlier map"), _MAP_HELP),
        Rasters(
            "BETWEEN",
            POSITIONAL,
            tr("Maps of the dates between"),
            tr("Oldest first. They add to the area by date, and not to the change map."),
            optional=True,
        ),
        Raster("LATER", POSITIONAL, tr("Later map"), _MAP_HELP),
        *shared.DATES,
        *shared.ZONES,
        shared.CLASSES,
        *shared.READING,
        shared.DECIMAL_COMMA,
        RasterOutput(
            "OUTPUT",
            "--output",
            tr("Change map"),
            tr("1 is stable, 2 gain, 3 loss, 4 uncertain, 5 changed class, 255 not observed."),
            style=styles.class_raster,
        ),
        TableOutput(
            "TABLE",
            "--table",
            tr("Transitions"),
            tr("The hectares that went from each class to each other, by zone."),
            optional=True,
            usual=True,
        ),
        TableOutput(
            "SERIES",
            "--series",
            tr("Area by date"),
            tr("By zone and class, on the ground that every date observed."),
            optional=True,
        ),
        shared.PAGE,
        shared.GAIN,
        shared.LOSS,
        NumberResult("NET_HECTARES", "net_hectares", tr("Hectares gained less those lost")),
        NumberResult("STABLE_HECTARES", "stable_hectares", tr("Hectares stable")),
        NumberResult("UNCERTAIN_HECTARES", "uncertain_hectares", tr("Hectares uncertain")),
        NumberResult("COMPARED_HECTARES", "compared_hectares", tr("Hectares observed")),
        shared.UNOBSERVED,
    ],
)
