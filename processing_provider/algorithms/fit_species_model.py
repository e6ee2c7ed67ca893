from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import Imagery
from ..inputs import Choice, Number, Text
from ..outputs import FileOutput, ModelOutput, NumberResult, TextResult
from ..setting_fields import THREADS
from ..species_fields import SURVEY, TEST_SITES

ALGORITHM = Declaration(
    id="fitspeciesmodel",
    name=tr("Fit species probability model"),
    group="species",
    command=["species", "fit"],
    tags=tr("species,plots,field survey,label distribution learning,validation").split(","),
    help=tr(
        "Learns each species' share of a pixel from field plots, and says how far to trust the "
        "result.\n\n"
        "Polygons take the area-weighted mean of their pixels. Plots that are off the image, "
        "under cloud or empty are left out, and listed by name.\n\n"
        "Every plot is predicted by a model that was fitted without it, and again with its "
        "neighbours held out too. The report compares six learners and the sets of features with "
        "the baseline of predicting the mean share everywhere. If the model does not beat that "
        "baseline, the patterns in its maps mean nothing."
    ),
    example={"INPUT": "features.tif", "PLOTS": "plots.csv", "OUTPUT": "species.onnx"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Species features"),
            tr("What Build species features wrote, or any raster with a band for each feature."),
        ),
        *SURVEY,
        Choice(
            "LEARNER",
            "--learner",
            tr("Learner"),
            tr("sa-bfgs suits few plots best. The report scores all six on your plots."),
            options=("sa-bfgs", "sa-iis", "aa-knn", "aa-bp", "pt-bayes", "pt-svm"),
        ),
        Text(
            "FEATURES",
            "--features",
            tr("Features to use"),
            tr("Among S2, VIs, S1, Quad4, Quad and band names, as in S2+VIs. Empty takes all."),
            optional=True,
        ),
        *TEST_SITES,
        Number(
            "BLOCK_SIZE",
            "--block-size",
            tr("Size of validation blocks (metres)"),
            tr("Without it, the plots are held out in five clusters of neighbours."),
            minimum=1,
            decimals=0,
            optional=True,
            advanced=True,
        ),
        THREADS,
        ModelOutput(
            "OUTPUT",
            "--output",
            tr("Species model"),
            tr("One file with the model, its features and species, and its scores."),
            filter=tr("Tidewood models") + " (*.onnx)",
        ),
        FileOutput(
            "REPORT",
            "--report",
            tr("Species report"),
            tr("Learners and sets of features, beside the baseline. It adds some seconds."),
            filter="HTML (*.html)",
            optional=True,
            usual=True,
        ),
        NumberResult("KL", "scores.leave_one_out.kl", tr("Held-out KL divergence")),
        NumberResult("BASELINE_KL", "scores.baseline.kl", tr("KL divergence of the mean share")),
        NumberResult(
            "CHEBYSHEV", "scores.leave_one_out.chebyshev", tr("Held-out Chebyshev distance")
        ),
        NumberResult("BEATS_BASELINE", "beats_baseline", tr("Beats the mean share (1 or 0)")),
        NumberResult("PLOT_COUNT", "plot_count", tr("Plots used")),
        TextResult("SPECIES_NAMES", "species", tr("Species (JSON)")),
        TextResult("LEFT_OUT", "left_out", tr("Plots left out (JSON)")),
        TextResult("SCORES", "scores", tr("All scores (JSON)")),
    ],
)
