"""The fields that the algorithms built on `tidewood map` share."""

from ..i18n import tr
from ..ui import styles
from .imagery_fields import IMAGERY_OVERRIDES
from .inputs import Number, Switch, Vector
from .outputs import NumberResult, RasterOutput, TextResult, VectorOutput
from .setting_fields import DEVICE, THREADS, ModelFile

SHIPPED_MODELS = ("accurate", "fast")
MODEL_FILES = tr("Tidewood models") + " (*.onnx *.ONNX)"

OWN_MODEL = ModelFile(
    "MODEL",
    "--model",
    tr("Model"),
    tr("The .onnx file that Train segmentation model wrote."),
    filter=MODEL_FILES,
)

AREA = Vector(
    "AREA",
    "--area",
    tr("Area of interest"),
    tr("Polygons in any CRS. Ground outside them is not mapped and not counted."),
    optional=True,
)

MAP_OPTIONS = (
    Number(
        "MIN_PATCH",
        "--min-patch",
        tr("Minimum patch size (hectares)"),
        tr(
            "Smaller patches count as other. 0 keeps every pixel, and with them narrow fringes "
            "and young stands."
        ),
        default=0,
        minimum=0,
        decimals=4,
        advanced=True,
    ),
    DEVICE,
    THREADS,
    Switch(
        "EXACT",
        "--exact",
        tr("Run at full precision"),
        tr("Runs the network in float32, which is several times slower and changes few pixels."),
        advanced=True,
    ),
    *IMAGERY_OVERRIDES,
    Switch(
        "TRUST_IMAGERY",
        "--trust-imagery",
        tr("Skip the check of the imagery"),
        tr("Maps imagery even if its units or its order of bands look wrong for the model."),
        advanced=True,
    ),
)

MAP_OUTPUTS = (
    RasterOutput(
        "OUTPUT",
        "--output",
        tr("Class map"),
        tr("On the imagery's grid: 0 is other, 1 and up are the classes, 255 is not observed."),
        style=styles.class_raster,
    ),
    RasterOutput(
        "PROBABILITY",
        "--probability",
        tr("Probabilities"),
        tr("From 0 to 1, with a named band for each class; the first band is other."),
        style=styles.probability_raster,
        optional=True,
    ),
    VectorOutput(
        "POLYGONS",
        "--polygons",
        tr("Polygons"),
        tr("A polygon for each patch, along the pixels' edges, with its class and hectares."),
        style=styles.class_features,
        optional=True,
    ),
    NumberResult("HECTARES", "hectares", tr("Hectares of all classes but other")),
    NumberResult("UNOBSERVED_HECTARES", "unobserved_hectares", tr("Hectares not observed")),
    TextResult("CLASS_HECTARES", "class_hectares", tr("Hectares of each class (JSON)")),
)
