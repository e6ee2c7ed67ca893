"""The fields of every algorithm that reads imagery, as in the engine's `cli/imagery_options.py`."""

from qgis.core import QgsRasterLayer

from ..i18n import tr
from .field import Run
from .inputs import Choice, Number, Raster, Switch, Text
from .raster_export import imagery_arguments


class Imagery(Raster):
    """The one positional image of a command, with the CRS and nodata that are set on its layer."""

    def arguments(self, run: Run) -> list[str]:
        source = self.source(run)
        if isinstance(source, QgsRasterLayer):
            return imagery_arguments(source, run)
        return [source] if source else []


IMAGERY_OVERRIDES = (
    Text(
        "BANDS",
        "--bands",
        tr("Band numbers"),
        tr(
            "Only needed when the layer's bands have no names or wrong ones. For example: "
            "blue=1,green=2,red=3,nir=4,swir1=5"
        ),
        optional=True,
        advanced=True,
    ),
    Choice(
        "SENSOR",
        "--sensor",
        tr("Sensor"),
        tr(
            "Only needed when names such as B5 leave it open whose bands they are. landsat8 "
            "covers Landsat 9, and landsat7 covers 4 and 5."
        ),
        options=("sentinel2", "landsat8", "landsat7"),
        optional=True,
        advanced=True,
    ),
    Number(
        "SCALE",
        "--scale",
        tr("Scale to reflectance"),
        tr(
            "Reflectance is the stored value times the scale, plus the offset. Leave it unset to "
            "have it worked out from the imagery. For Sentinel-2 it is 0.0001."
        ),
        decimals=10,
        optional=True,
        advanced=True,
    ),
    Number(
        "OFFSET",
        "--offset",
        tr("Offset to reflectance"),
        tr(
            "Added after the scale. Leave it unset to have it worked out from the imagery. It is "
            "-0.1 for Sentinel-2 that still carries its offset of 1000."
        ),
        decimals=6,
        optional=True,
        advanced=True,
    ),
    Number(
        "NODATA",
        "--nodata",
        tr("NoData value"),
        tr("Only needed when the imagery marks missing pixels with a value that it does not name."),
        decimals=6,
        optional=True,
        advanced=True,
    ),
    Switch(
        "KEEP_CLOUDS",
        "--keep-clouds",
        tr("Ignore the cloud mask"),
        tr("Reads the pixels that the product marks as cloud or shadow like any others."),
        advanced=True,
    ),
    Switch(
        "ALLOW_TOP_OF_ATMOSPHERE",
        "--allow-top-of-atmosphere",
        tr("Allow top-of-atmosphere reflectance"),
        tr("Uses Level 1 imagery as it is. Haze then stays in it, and can spoil the result."),
        advanced=True,
    ),
)

HEIGHT = Raster(
    "HEIGHT",
    "--height",
    tr("Height above ground"),
    tr("In metres, on any grid. Needed if the model was trained with height."),
    optional=True,
)
