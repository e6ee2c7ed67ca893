from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import HEIGHT, Imagery
from ..mapping_fields import AREA, MAP_OPTIONS, MAP_OUTPUTS, OWN_MODEL

ALGORITHM = Declaration(
    id="mapspecies",
    name=tr("Map species from drone imagery"),
    group="mapping",
    command=["map"],
    shows_match=True,
    tags=tr("mangrove,species,drone,uav,orthomosaic,segmentation,hectares").split(","),
    help=tr(
        "Maps species on a drone mosaic, with a model trained on your labels, and measures the "
        "hectares of each.\n\n"
        "No species model comes with Tidewood. To get one, draw polygons around crowns or stands, "
        "with the species in a field, then run Train segmentation model. "
        "Label some water, mud and other ground too, in a class named other.\n\n"
        "For a table of the hectares, run Summarize area in hectares on the class map."
    ),
    example={"INPUT": "mosaic.tif", "MODEL": "species.onnx", "OUTPUT": "species.tif"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Drone mosaic"),
            tr("Red, green and blue, like the imagery that the model was trained on."),
        ),
        OWN_MODEL,
        HEIGHT,
        AREA,
        *MAP_OPTIONS,
        *MAP_OUTPUTS,
    ],
)
