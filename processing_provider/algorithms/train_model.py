from ...i18n import tr
from ..algorithm import Declaration
from ..imagery_fields import IMAGERY_OVERRIDES
from ..inputs import Rasters
from ..outputs import FileOutput, ModelOutput, NumberResult, TextResult
from ..setting_fields import DEVICE, THREADS
from ..training_fields import LABELS, RECIPE, SCHEDULE, VALIDATION

ALGORITHM = Declaration(
    id="trainmodel",
    name=tr("Train segmentation model"),
    group="training",
    command=["train"],
    tags=tr("train,fine-tune,deep learning,labels,spartina,species,mangrove").split(","),
    help=tr(
        "Trains a model on your own labels, for Map Spartina, Map species from drone imagery or "
        "Map mangrove extent.\n\n"
        "Give it imagery, and labels as polygons or rasters. Ground with no label is ignored, so "
        "either label the other ground too or give the area that was fully surveyed.\n\n"
        "The scores come from ground that was held out of training. Read the area bias in the "
        "report: a model with a good IoU can still map far too much or too little.\n\n"
        "A run that was cancelled goes on where it stopped when you start it again with the same "
        "settings and output file.\n\n"
        "Training needs the engine's training packages. Pretrained weights are downloaded the "
        "first time that a network needs them."
    ),
    example={
        "INPUT": ["irc.tif"],
        "LABELS": "spartina.gpkg",
        "CLASSES": "spartina",
        "SURVEYED": "surveyed.gpkg",
        "MINUTES": 30,
        "OUTPUT": "spartina.onnx",
    },
    fields=[
        Rasters(
            "INPUT",
            "--image",
            tr("Imagery (or a folder of images, in the advanced parameters)"),
            tr("One or more layers with the same bands."),
            optional=True,
        ),
        Rasters(
            "HEIGHT",
            "--height",
            tr("Height above ground"),
            tr("In metres, on any grid. A model trained with height needs height to map."),
            optional=True,
        ),
        *LABELS,
        *RECIPE,
        *SCHEDULE,
        *VALIDATION,
        DEVICE,
        THREADS,
        *IMAGERY_OVERRIDES,
        ModelOutput(
            "OUTPUT",
            "--output",
            tr("Model"),
            tr("One file with the network, its bands and classes, and its scores."),
            filter=tr("Tidewood models") + " (*.onnx)",
        ),
        FileOutput(
            "REPORT",
            "--report",
            tr("Training report"),
            tr("Scores, learning curves and example predictions."),
            filter="HTML (*.html)",
            optional=True,
            usual=True,
        ),
        NumberResult("IOU", "iou", tr("IoU on held-out ground")),
        NumberResult(
            "AREA_BIAS", "area_bias", tr("Worst area bias on held-out ground (a fraction)")
        ),
        TextResult("CLASS_NAMES", "classes", tr("Classes (JSON)")),
    ],
)
