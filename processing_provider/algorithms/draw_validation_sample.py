from ...i18n import tr
from ...ui import measure_styles
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import POINTS, Lines, Number, Raster
from ..measure_fields import MARGIN, READING
from ..outputs import NumberResult, VectorOutput

ALGORITHM = Declaration(
    id="drawvalidationsample",
    name=tr("Draw validation sample"),
    group="measuring",
    command=["sample"],
    tags=tr("sample,stratified,random,validation,points,accuracy").split(","),
    help=tr(
        "Draws random points from each class of a map, enough for the precision that you want.\n\n"
        "Hide the map, and choose each point's true class in the field reference, from finer "
        "imagery of the same date or in the field. Go in the order of the points' numbers: you "
        "may then stop early, for a wider interval. Do not move or skip points.\n\n"
        "Then run Assess accuracy and area."
    ),
    example={"INPUT": "mangroves.tif", "PRECISION": 10, "OUTPUT": "sample.gpkg"},
    fields=[
        Raster("INPUT", POSITIONAL, tr("Map"), tr("A class raster, or a change map.")),
        Number(
            "PRECISION",
            "--precision",
            tr("Precision (percent of the area)"),
            tr("The 95% margin that you want. Half the margin takes four times the points."),
            default=5,
            minimum=1,
            maximum=100,
            decimals=1,
        ),
        Number(
            "POINTS",
            "--points",
            tr("Number of points, instead"),
            tr("As many as you have time to label."),
            minimum=2,
            decimals=0,
            optional=True,
        ),
        Number(
            "SEED",
            "--seed",
            tr("Seed"),
            tr("The same map, settings and seed give the same points."),
            default=0,
            minimum=0,
            decimals=0,
        ),
        Number(
            "EXPECTED_ACCURACY",
            "--expected-accuracy",
            tr("Expected accuracy (percent)"),
            tr("It only sets the sample's size. A worse map needs more points."),
            default=90,
            minimum=50,
            maximum=99,
            decimals=0,
            advanced=True,
        ),
        Number(
            "MINIMUM",
            "--minimum",
            tr("Fewest points in a class"),
            tr("So that the accuracy of a rare class is known too."),
            default=50,
            minimum=2,
            decimals=0,
            advanced=True,
        ),
        Lines(
            "CLASSES",
            "--class",
            tr("Classes of interest"),
            tr("The precision is for these. Empty takes the largest class but 0."),
            optional=True,
            advanced=True,
        ),
        *READING,
        VectorOutput(
            "OUTPUT",
            "--output",
            tr("Validation sample"),
            tr("Points in random order, with a drop-down for the reference class."),
            geometry=POINTS,
            style=measure_styles.validation_sample,
            if_temporary=tr(
                "The sample is a temporary file, which QGIS deletes when it closes; draw it "
                "into a folder of your own before you label it."
            ),
        ),
        NumberResult("POINT_COUNT", "points", tr("Points drawn")),
        NumberResult("EXPECTED_MARGIN_HECTARES", "expected_margin_hectares", MARGIN.label),
    ],
)
