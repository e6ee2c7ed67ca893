"""The fields of every algorithm that reads imagery, as in the engine's `cli/imagery_options.py`."""

from ..i18n import tr
from .inputs import Number, Raster, Text

# CRS and nodata have no field: those set on the layer reach the engine with the layer.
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
)

HEIGHT = Raster(
    "HEIGHT",
    "--height",
    tr("Height above ground"),
    tr("In metres, on any grid. Needed if the model was trained with height."),
    optional=True,
)
