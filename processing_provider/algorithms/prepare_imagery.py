from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import HEIGHT, IMAGERY_OVERRIDES
from ..inputs import Folder, Rasters
from ..preparing_fields import (
    CLIP,
    COMPOSITE_METHOD,
    COMPOSITE_OPTIONS,
    COMPOSITE_RESULTS,
    GAOFEN,
    image_output,
)

ALGORITHM = Declaration(
    id="prepareimagery",
    name=tr("Prepare imagery"),
    group="imagery",
    command=["prepare"],
    tags=tr("stack,composite,median,low tide,cloud,mosaic,clip,gaofen,landsat").split(","),
    help=tr(
        "Writes imagery as one stack of named bands, or several dates as a cloud-free "
        "composite.\n\n"
        "Give it layers, or a folder of downloads as they came: Sentinel-2, Landsat, Gaofen or "
        "orthophoto tiles. Level 1 imagery gets a dark-object correction for haze.\n\n"
        "One Level 2 scene needs no preparing: the mapping algorithms read it as it is."
    ),
    example={"FOLDER": "downloads", "METHOD": "low-tide", "OUTPUT": "low_tide.tif"},
    fields=[
        Rasters(
            "INPUT",
            POSITIONAL,
            tr("Images"),
            tr("A layer for each date. One band file of a download stands for its whole scene."),
            optional=True,
        ),
        Folder(
            "FOLDER",
            POSITIONAL,
            tr("Or a folder of downloads"),
            tr("One scene, tiles of one image, or a folder, archive or file for each date."),
            optional=True,
        ),
        CLIP,
        COMPOSITE_METHOD,
        HEIGHT,
        *GAOFEN,
        *COMPOSITE_OPTIONS,
        *IMAGERY_OVERRIDES,
        image_output(tr("Prepared imagery")),
        *COMPOSITE_RESULTS,
    ],
)
