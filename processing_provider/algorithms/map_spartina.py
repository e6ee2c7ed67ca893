from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import HEIGHT, Imagery
from ..inputs import Vector
from ..mapping_fields import MAP_OPTIONS, MAP_OUTPUTS, OWN_MODEL

ALGORITHM = Declaration(
    id="mapspartina",
    name=tr("Map Spartina"),
    group="mapping",
    command=["map"],
    shows_match=True,
    tags=tr("spartina,cordgrass,salt marsh,invasive,aerial,segmentation,hectares").split(","),
    help=tr(
        "Maps Spartina on colour-infrared aerial imagery, with a model trained on your labels.\n\n"
        "No Spartina model comes with Tidewood. To get one, draw polygons around the Spartina at "
        "several sites and around the ground that you surveyed in full, then run Train "
        "segmentation model.\n\n"
        "Models lose accuracy at sites that they were not trained on, so check the map with "
        "Assess accuracy and area before you report its hectares."
    ),
    example={"INPUT": "irc.tif", "MODEL": "spartina.onnx", "OUTPUT": "spartina.tif"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Colour-infrared imagery"),
            tr("Near-infrared, red and green, like the imagery that the model was trained on."),
        ),
        OWN_MODEL,
        HEIGHT,
        Vector(
            "AREA",
            "--area",
            tr("Intertidal area"),
            tr("Polygons in any CRS. They keep fields and gardens out of the hectares."),
            optional=True,
        ),
        *MAP_OPTIONS,
        *MAP_OUTPUTS,
    ],
)
