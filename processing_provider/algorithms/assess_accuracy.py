from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import Raster
from ..measure_fields import CLASSES, DECIMAL_COMMA, MARGIN, PAGE, READING, REFERENCE
from ..outputs import NumberResult, TableOutput

ALGORITHM = Declaration(
    id="assessaccuracy",
    name=tr("Assess accuracy and area"),
    group="measuring",
    command=["assess"],
    tags=tr("accuracy,error matrix,confusion,confidence interval,olofsson,iou").split(","),
    help=tr(
        "Checks a map against reference data, and corrects its hectares for the errors found.\n\n"
        "A labelled validation sample gives the area-weighted error matrix, accuracies, and "
        "hectares with 95% intervals (Olofsson et al. 2014). Points that were not drawn at random "
        "give no interval.\n\n"
        "A reference raster, or polygons of all the stands, give IoU, F1 and area bias."
    ),
    example={"INPUT": "mangroves.tif", "REFERENCE": "sample.gpkg", "OUTPUT": "accuracy.xlsx"},
    fields=[
        Raster("INPUT", POSITIONAL, tr("Map"), tr("A class raster, or a change map.")),
        *REFERENCE,
        CLASSES,
        *READING,
        DECIMAL_COMMA,
        TableOutput(
            "OUTPUT",
            "--output",
            tr("Area and accuracy"),
            tr("A row for each class. A cell is empty where the reference supports no figure."),
        ),
        TableOutput(
            "MATRIX",
            "--matrix",
            tr("Error matrix"),
            tr("Mapped classes in rows, reference classes in columns."),
            optional=True,
        ),
        PAGE,
        NumberResult("HECTARES", "hectares", tr("Hectares, corrected for the map's errors")),
        MARGIN,
        NumberResult("LOWER_HECTARES", "lower_hectares", tr("Lower end of the 95% interval")),
        NumberResult("UPPER_HECTARES", "upper_hectares", tr("Upper end of the 95% interval")),
        NumberResult("MAPPED_HECTARES", "mapped_hectares", tr("Hectares mapped")),
        NumberResult("OVERALL_ACCURACY", "overall_accuracy", tr("Overall accuracy")),
        NumberResult("USERS_ACCURACY", "users_accuracy", tr("User's accuracy")),
        NumberResult("PRODUCERS_ACCURACY", "producers_accuracy", tr("Producer's accuracy")),
        NumberResult("IOU", "iou", "IoU"),
        NumberResult("MEAN_IOU", "mean_iou", tr("Mean IoU of all classes")),
        NumberResult("F1", "f1", "F1"),
        NumberResult("AREA_BIAS", "area_bias", tr("Area bias, as a fraction")),
    ],
)
