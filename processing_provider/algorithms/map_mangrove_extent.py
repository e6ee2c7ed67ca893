from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import Imagery
from ..inputs import Choice
from ..mapping_fields import AREA, MAP_OPTIONS, MAP_OUTPUTS, MODEL_FILES, SHIPPED_MODELS
from ..setting_fields import ModelFile

ALGORITHM = Declaration(
    id="mapmangroveextent",
    name=tr("Map mangrove extent"),
    group="mapping",
    command=["map"],
    shows_match=True,
    tags=tr("mangrove,sentinel-2,segmentation,classification,hectares").split(","),
    help=tr(
        "Maps mangroves on Sentinel-2 imagery and measures them in hectares.\n\n"
        "Give it surface reflectance with the blue, green, red, near-infrared and short-wave "
        "infrared bands (B2, B3, B4, B8, B11). Bands are found by their names. Nodata and "
        "cloud are reported apart, as not observed.\n\n"
        "The hectares are those of the map, measured on the ellipsoid. For a figure with a "
        "confidence interval, go on to Draw validation sample and Assess accuracy and area."
    ),
    example={"INPUT": "sentinel2.tif", "OUTPUT": "mangroves.tif"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Sentinel-2 imagery"),
            tr(
                "A layer with all the bands, or a download as it came: its zip, or any one of its "
                "band files."
            ),
        ),
        AREA,
        Choice(
            "MODEL",
            "--model",
            tr("Model"),
            tr("accurate is TAHRNet; fast is a smaller network, for large areas."),
            options=SHIPPED_MODELS,
        ),
        # After MODEL, because the command takes the last --model.
        ModelFile(
            "MODEL_FILE",
            "--model",
            tr("Your own model, instead"),
            tr("A model from Train segmentation model, such as one fine-tuned on your estuary."),
            filter=MODEL_FILES,
            optional=True,
        ),
        *MAP_OPTIONS,
        *MAP_OUTPUTS,
    ],
)
