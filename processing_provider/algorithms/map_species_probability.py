from ...i18n import tr
from ...ui import species_styles, styles
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import Imagery
from ..inputs import Lines, Raster
from ..mapping_fields import AREA, MODEL_FILES
from ..measure_fields import DECIMAL_COMMA
from ..outputs import NumberResult, RasterOutput, TableOutput, TextResult
from ..setting_fields import THREADS, ModelFile

ALGORITHM = Declaration(
    id="mapspeciesprobability",
    name=tr("Map species probabilities"),
    group="species",
    command=["species", "map"],
    tags=tr("species,probability,shares,community,uncertainty,hectares").split(","),
    help=tr(
        "Maps each species' share of every pixel, and adds up its expected hectares.\n\n"
        "The model knows only the species of its plots, and shares them out over water and "
        "fields too. Give it an extent map, such as that of Map mangrove extent.\n\n"
        "Where a pixel is unlike any plot, its shares are a guess. Such pixels are flagged, and "
        "their hectares are given apart."
    ),
    example={
        "INPUT": "features.tif",
        "MODEL": "species.onnx",
        "EXTENT_MAP": "mangrove.tif",
        "OUTPUT": "shares.tif",
    },
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Species features"),
            tr("The features that the model was fitted on, or others built in the same way."),
        ),
        ModelFile(
            "MODEL",
            "--model",
            tr("Species model"),
            tr("The .onnx file that Fit species probability model wrote."),
            filter=MODEL_FILES,
        ),
        Raster(
            "EXTENT_MAP",
            "--extent",
            tr("Extent map"),
            tr("A class raster on any grid. Only its stands are mapped and counted."),
            optional=True,
        ),
        Lines(
            "EXTENT_CLASSES",
            "--extent-class",
            tr("Classes of the extent map"),
            tr("A name or value on each line. Needed if the map has several classes beside 0."),
            optional=True,
            advanced=True,
        ),
        AREA,
        DECIMAL_COMMA,
        THREADS,
        RasterOutput(
            "OUTPUT",
            "--output",
            tr("Species probabilities"),
            tr("A named band for each species. They add up to 1."),
            style=species_styles.shares,
        ),
        RasterOutput(
            "DOMINANT",
            "--dominant",
            tr("Dominant species"),
            tr("The species with the largest share."),
            style=styles.class_raster,
            optional=True,
            usual=True,
        ),
        RasterOutput(
            "COMMUNITY",
            "--community",
            tr("Community"),
            tr("One species if its share is above 0.7, else the first two, as in KO > AC."),
            style=species_styles.communities,
            optional=True,
            usual=True,
        ),
        RasterOutput(
            "UNCERTAINTY",
            "--uncertainty",
            tr("Uncertainty"),
            tr(
                "Band 1 is the entropy of the shares, from 0 to 1. Band 2 is the dissimilarity "
                "from the plots; above 1, a pixel is flagged."
            ),
            style=styles.probability_raster,
            optional=True,
            usual=True,
        ),
        RasterOutput(
            "OUTSIDE",
            "--outside",
            tr("Unlike any plot"),
            tr("1 where a pixel's features lie outside what the plots cover."),
            style=styles.class_raster,
            optional=True,
            usual=True,
        ),
        TableOutput(
            "TABLE",
            "--table",
            tr("Expected hectares"),
            tr("For each species, its share of each pixel times the pixel's area, added up."),
            optional=True,
            usual=True,
        ),
        NumberResult("HECTARES", "hectares", tr("Hectares mapped")),
        NumberResult("OUTSIDE_HECTARES", "outside_hectares", tr("Hectares unlike any plot")),
        NumberResult("UNOBSERVED_HECTARES", "unobserved_hectares", tr("Hectares not observed")),
        TextResult("SPECIES_HECTARES", "species_hectares", tr("Hectares of each species (JSON)")),
        TextResult(
            "COMMUNITY_HECTARES", "community_hectares", tr("Hectares of each community (JSON)")
        ),
    ],
)
