"""The fields that the algorithms which measure maps share."""

from ..i18n import tr
from .inputs import ANY_TABLE, Column, Lines, Number, Raster, Switch, Text, Vector
from .outputs import FileOutput, NumberResult
from .species_fields import FieldSheet

HTML_FILES = "HTML (*.html)"

ZONES = (
    Vector(
        "ZONES",
        "--zones",
        tr("Zones"),
        tr("Polygons in any CRS, each measured apart. They may overlap, and they may cut pixels."),
        optional=True,
    ),
    Column(
        "ZONE_FIELD",
        "--zone-field",
        tr("Field that names the zones"),
        tr("Without it, a field called name is taken, or else the first text field."),
        parent="ZONES",
        optional=True,
    ),
)

CLASSES = Lines(
    "CLASSES",
    "--class",
    tr("Classes of interest"),
    tr("A name or value on each line. Empty takes the named classes, or else all but 0."),
    optional=True,
    advanced=True,
)

_NAMES_HELP = tr("For a raster that Tidewood did not make. For example: 0=other,1=mangrove")

READING = (
    Text("NAMES", "--names", tr("Class names"), _NAMES_HELP, optional=True, advanced=True),
    Number(
        "BAND",
        "--band",
        tr("Band"),
        tr("The one band to read. Without it, several bands are taken for probabilities."),
        minimum=1,
        decimals=0,
        optional=True,
        advanced=True,
    ),
    Number(
        "PROBABILITY_SCALE",
        "--probability-scale",
        tr("Value that means certainty"),
        tr("For probabilities that are stored as whole numbers, such as 100 for percentages."),
        minimum=1,
        decimals=0,
        optional=True,
        advanced=True,
    ),
)

DECIMAL_COMMA = Switch(
    "DECIMAL_COMMA",
    "--decimal-comma",
    tr("Decimal comma in CSV"),
    tr("Writes 1,5;2,5, as Excel expects in French or Spanish."),
    advanced=True,
)

_PROBABILITY_HELP = tr("With those of both dates, a flip between two unsure values is uncertain.")

DATES = (
    Text(
        "DATES",
        "--dates",
        tr("Dates"),
        tr("One for each map, as in 2021,2025. Without them, they are read from the file names."),
        optional=True,
    ),
    Raster(
        "EARLIER_PROBABILITY",
        "--earlier-probability",
        tr("Probabilities of the first date"),
        _PROBABILITY_HELP,
        optional=True,
    ),
    Raster(
        "LATER_PROBABILITY",
        "--later-probability",
        tr("Probabilities of the last date"),
        _PROBABILITY_HELP,
        optional=True,
    ),
    Number(
        "SURE",
        "--sure",
        tr("Probability that counts as sure"),
        tr("A flip is uncertain if the class is less probable than this on both dates."),
        default=0.7,
        minimum=0.5,
        maximum=1,
        advanced=True,
    ),
    Text(
        "EARLIER_NAMES",
        "--earlier-names",
        tr("Class names of the first date alone"),
        _NAMES_HELP,
        optional=True,
        advanced=True,
    ),
    Text(
        "LATER_NAMES",
        "--later-names",
        tr("Class names of the last date alone"),
        _NAMES_HELP,
        optional=True,
        advanced=True,
    ),
)

REFERENCE = (
    FieldSheet(
        "REFERENCE",
        "--reference",
        tr("Reference points or polygons"),
        tr("A labelled validation sample, your own points, or polygons of all the stands."),
        geometry=ANY_TABLE,
        optional=True,
    ),
    Column(
        "REFERENCE_FIELD",
        "--reference-field",
        tr("Field with the reference class"),
        tr("It holds class names or values. Without it, the field reference or class is taken."),
        parent="REFERENCE",
        optional=True,
    ),
    Raster(
        "REFERENCE_RASTER",
        "--reference",
        tr("Reference raster, instead"),
        tr("A class raster on any grid, with nodata where it is not labelled."),
        optional=True,
    ),
    Text(
        "REFERENCE_NAMES",
        "--reference-names",
        tr("Class names of the reference raster"),
        _NAMES_HELP,
        optional=True,
        advanced=True,
    ),
    Vector(
        "SURVEYED",
        "--surveyed",
        tr("Surveyed area"),
        tr("Where the reference polygons or raster are complete. Other ground is left out."),
        optional=True,
        advanced=True,
    ),
    Switch(
        "RANDOM_SAMPLE",
        "--random-sample",
        tr("My own points are a random sample"),
        tr("Only if they were drawn at random from the whole map, or from each of its classes."),
        advanced=True,
    ),
    Switch(
        "REUSE_SAMPLE",
        "--reuse-sample",
        tr("Reuse the sample of another map"),
        tr("Only if it covers the same ground, and its labels describe this map's date."),
        advanced=True,
    ),
)

PAGE = FileOutput(
    "OUTPUT_HTML_FILE",
    "--html",
    tr("Results page"),
    tr("The results as one page that can be printed."),
    filter=HTML_FILES,
    optional=True,
    usual=True,
)

UNOBSERVED = NumberResult("UNOBSERVED_HECTARES", "unobserved_hectares", tr("Hectares not observed"))
GAIN = NumberResult("GAIN_HECTARES", "gain_hectares", tr("Hectares gained"))
LOSS = NumberResult("LOSS_HECTARES", "loss_hectares", tr("Hectares lost"))
MARGIN = NumberResult("MARGIN_HECTARES", "margin_hectares", tr("95% margin in hectares"))
