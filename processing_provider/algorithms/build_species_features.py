from ...i18n import tr
from ...ui import styles
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import IMAGERY_OVERRIDES, Imagery
from ..inputs import Folder, Number, Rasters, Switch
from ..outputs import NumberResult, RasterOutput, TextResult
from ..setting_fields import THREADS

ALGORITHM = Declaration(
    id="buildspeciesfeatures",
    name=tr("Build species features"),
    group="species",
    command=["species", "features"],
    tags=tr("species,features,indices,radar,sentinel,polarimetry,pauli,krogager").split(","),
    help=tr(
        "Stacks Sentinel-2 bands, seven vegetation indices and radar on one grid, for Fit species "
        "probability model.\n\n"
        "Any one of the inputs will do. The grid is that of the Sentinel-2 imagery, and radar "
        "must be geocoded to be stacked with it. Radar features are in dB.\n\n"
        "Quad-pol radar gives HH, HV, VH and VV, and the Pauli and Krogager decompositions."
    ),
    example={"INPUT": "sentinel2.tif", "SENTINEL1": ["vv_vh.tif"], "OUTPUT": "features.tif"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Sentinel-2 imagery"),
            tr("At least green, red and near-infrared. Two indices need the red-edge bands too."),
            optional=True,
        ),
        Rasters(
            "SENTINEL1",
            "--sentinel1",
            tr("Sentinel-1 VV and VH"),
            tr("Calibrated and terrain-corrected, linear or in dB: one layer, or one for each."),
            optional=True,
        ),
        Rasters(
            "QUAD_POL",
            "--quad-pol",
            tr("Quad-pol channels"),
            tr("Complex HH, HV, VH and VV: one layer, or one for each."),
            optional=True,
        ),
        Folder(
            "T3",
            "--quad-pol",
            tr("Quad-pol T3 folder"),
            tr("The coherency matrix from PolSARpro or SNAP, in place of the channels."),
            optional=True,
        ),
        Number(
            "LOOK_ROWS",
            "--look-rows",
            tr("Multi-look rows"),
            tr("How many rows of the quad-pol radar are averaged into one."),
            default=1,
            minimum=1,
            maximum=64,
            decimals=0,
            advanced=True,
        ),
        Number(
            "LOOK_COLUMNS",
            "--look-columns",
            tr("Multi-look columns"),
            tr("How many columns of the quad-pol radar are averaged into one."),
            default=1,
            minimum=1,
            maximum=64,
            decimals=0,
            advanced=True,
        ),
        Switch(
            "REFINED_LEE",
            "--refined-lee",
            tr("Refined Lee filter"),
            tr("Smooths quad-pol speckle in a 7 x 7 window, and keeps edges."),
            default=True,
            off_flag="--no-refined-lee",
            advanced=True,
        ),
        Number(
            "LOOKS",
            "--looks",
            tr("Looks of the quad-pol input"),
            tr("1 for complex channels. With more, the filter expects less speckle."),
            default=1,
            minimum=1,
            maximum=1000,
            decimals=1,
            advanced=True,
        ),
        THREADS,
        # Level 1 imagery is always allowed here.
        *(field for field in IMAGERY_OVERRIDES if field.name != "ALLOW_TOP_OF_ATMOSPHERE"),
        RasterOutput(
            "OUTPUT",
            "--output",
            tr("Species features"),
            tr("A named band for each feature."),
            style=styles.composite,
        ),
        TextResult("FEATURE_NAMES", "features", tr("Features (JSON)")),
        NumberResult("OBSERVED", "observed_fraction", tr("Fraction observed in all the inputs")),
    ],
)
