"""The fields of Train segmentation model, by topic."""

from ..i18n import tr
from .inputs import Choice, Column, File, Folder, Lines, Number, Rasters, Switch, Text, Vector
from .mapping_fields import MODEL_FILES, SHIPPED_MODELS

RECIPES = ("general", "fine-tune", "mangrove", "spartina", "species")
NETWORKS = (
    *("unet", "unet-small", "compact", "deeplabv3plus"),
    *("segformer-b0", "segformer-b1", "segformer-b2"),
    *("tahrnet", "tahrnet-no-axial", "tahrnet-no-triplet", "mhagfnet"),
)

LABELS = (
    Vector(
        "LABELS",
        "--labels",
        tr("Label polygons"),
        tr("In any CRS. Labels can be rasters instead, or a folder (in the advanced parameters)."),
        optional=True,
    ),
    Column(
        "CLASS_FIELD",
        "--class-field",
        tr("Class field"),
        tr("The field with each polygon's class. Leave it empty if all are of one class."),
        parent="LABELS",
        optional=True,
    ),
    Rasters(
        "LABEL_RASTERS",
        "--labels",
        tr("Label rasters"),
        tr("Instead of polygons: a class number in each pixel, and nodata where it is unknown."),
        optional=True,
    ),
    Text(
        "CLASSES",
        "--classes",
        tr("Classes to map"),
        tr(
            "A name for the polygons' one class, as in spartina, or the values to keep and their "
            "names, as in 8=brushwood,7=forest. Any other labelled value becomes other."
        ),
        optional=True,
    ),
    Vector(
        "SURVEYED",
        "--surveyed",
        tr("Fully surveyed area"),
        tr("Unlabelled ground inside these polygons is taught as other; elsewhere it is ignored."),
        optional=True,
    ),
    Switch(
        "ALL_SURVEYED",
        "--surveyed=all",
        tr("All of the imagery was surveyed"),
        tr("Tick it only if every patch on the imagery is labelled: the rest is taught as other."),
    ),
    Folder(
        "IMAGE_FOLDER",
        "--image",
        tr("Folder of images"),
        tr("Instead of layers: chips or photos, with their labels in the folder below."),
        optional=True,
        advanced=True,
    ),
    Folder(
        "LABEL_FOLDER",
        "--labels",
        tr("Folder of labels"),
        tr("Masks or LabelMe JSON files, each named like its image."),
        optional=True,
        advanced=True,
    ),
)

RECIPE = (
    Choice(
        "RECIPE",
        "--recipe",
        tr("Recipe"),
        tr(
            "On a laptop, leave it unselected: that means general, or fine-tune when there is a "
            "model to start from. mangrove, spartina and species follow their papers, and are "
            "meant for a GPU."
        ),
        options=RECIPES,
        optional=True,
    ),
    File(
        "RECIPE_FILE",
        "--recipe",
        tr("Your own recipe, instead"),
        tr("A TOML file of training settings."),
        filter="TOML (*.toml)",
        optional=True,
        advanced=True,
    ),
    Choice(
        "FINE_TUNE",
        "--fine-tune",
        tr("Start from a shipped mangrove model"),
        tr("Adapts it to your estuary, which takes far fewer labels and minutes than a new model."),
        options=SHIPPED_MODELS,
        optional=True,
    ),
    File(
        "FINE_TUNE_FILE",
        "--fine-tune",
        tr("Start from your own model, instead"),
        tr("Any model that Tidewood trained."),
        filter=MODEL_FILES,
        optional=True,
        advanced=True,
    ),
    Choice(
        "NETWORK",
        "--network",
        tr("Network"),
        tr("Not selected means the recipe's."),
        options=NETWORKS,
        optional=True,
        advanced=True,
    ),
    Folder(
        "ENCODER_WEIGHTS",
        "--encoder-weights",
        tr("Folder of pretrained encoder weights"),
        tr("For working offline. Without it, the weights are downloaded from the model hub."),
        optional=True,
        advanced=True,
    ),
    Switch(
        "FROM_SCRATCH",
        "--from-scratch",
        tr("Start without pretrained weights"),
        tr("Needs no download, but more labels and more time."),
        advanced=True,
    ),
    Number(
        "PIXEL_SIZE",
        "--pixel-size",
        tr("Working pixel size (metres)"),
        tr("Larger than the imagery's own is faster. Needed for photos with no georeferencing."),
        minimum=0,
        decimals=4,
        optional=True,
        advanced=True,
    ),
    Lines(
        "SETTINGS",
        "--set",
        tr("Other recipe settings"),
        tr("One on each line, as in learning_rate=0.0003"),
        optional=True,
        advanced=True,
    ),
)

SCHEDULE = (
    Number(
        "MINUTES",
        "--minutes",
        tr("Time budget (minutes)"),
        tr("Fits the training into this time. A recipe's own epochs can take hours on a CPU."),
        minimum=0,
        optional=True,
    ),
    *(
        Number(name, flag, label, tooltip, minimum=1, decimals=0, optional=True, advanced=True)
        for name, flag, label, tooltip in (
            ("EPOCHS", "--epochs", tr("Epochs"), tr("Not set means the recipe's number.")),
            ("STEPS", "--steps", tr("Steps"), tr("Batches in all; a few make a quick trial.")),
        )
    ),
    Number(
        "SEED",
        "--seed",
        tr("Random seed"),
        tr("Another seed gives another split and other patches."),
        minimum=0,
        decimals=0,
        optional=True,
        advanced=True,
    ),
)

VALIDATION = (
    Vector(
        "SITES",
        "--sites",
        tr("Sites, to leave out one at a time"),
        tr("With two or more, the scores tell how the model does at a site that it has not seen."),
        optional=True,
    ),
    Column(
        "SITE_FIELD",
        "--site-field",
        tr("Site name field"),
        tr("Polygons with the same name are one site."),
        parent="SITES",
        optional=True,
        advanced=True,
    ),
    Choice(
        "VALIDATION",
        "--validation",
        tr("Validation"),
        tr(
            "blocks holds out squares of ground once, kfold does so in turn, and sites leaves out "
            "each site. Not selected means sites if you give some, else blocks."
        ),
        options=("blocks", "kfold", "sites", "none"),
        optional=True,
        advanced=True,
    ),
    Number(
        "FOLDS",
        "--folds",
        tr("Folds"),
        tr("How many parts the ground is divided into."),
        minimum=2,
        decimals=0,
        optional=True,
        advanced=True,
    ),
)
