from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..imagery_fields import IMAGERY_OVERRIDES, Imagery
from ..inputs import Choice, Raster
from ..outputs import NumberResult
from ..preparing_fields import CLIP, GAOFEN, image_output
from ..setting_fields import THREADS

ALGORITHM = Declaration(
    id="pansharpen",
    name=tr("Pan-sharpen"),
    group="imagery",
    command=["pansharpen"],
    tags=tr("panchromatic,fusion,nndiffuse,brovey,gaofen,landsat").split(","),
    help=tr(
        "Gives an image the detail of its panchromatic band.\n\n"
        "Gaofen and Landsat Level 1 come with that band, so one of their files is enough. Gaofen "
        "Level 1A is calibrated with your gains, orthorectified and corrected for haze on the way."
    ),
    example={"INPUT": "colour.tif", "PAN": "pan.tif", "OUTPUT": "sharp.tif"},
    fields=[
        Imagery(
            "INPUT",
            POSITIONAL,
            tr("Multispectral image"),
            tr("A stack of bands, or any one file, the folder or the archive of a download."),
        ),
        Raster(
            "PAN",
            "--pan",
            tr("Panchromatic band"),
            tr("With pixels 2 to 8 times finer. Leave it unset if the image comes with one."),
            optional=True,
        ),
        Choice(
            "METHOD",
            "--method",
            tr("Method"),
            tr(
                "regression keeps the spectra best. nndiffuse is the method of the TAHRNet paper, "
                "and brovey is GDAL's."
            ),
            options=("regression", "nndiffuse", "brovey"),
        ),
        CLIP,
        *GAOFEN,
        THREADS,
        *IMAGERY_OVERRIDES,
        image_output(tr("Pan-sharpened imagery")),
        NumberResult("PIXEL_SIZE", "pixel_size", tr("Pixel size in metres")),
    ],
)
