from ...i18n import tr
from ..algorithm import Declaration
from ..field import POSITIONAL
from ..inputs import Rasters
from ..mapping_fields import MAP_OUTPUTS
from ..outputs import FileResult, FolderOutput, LayersResult
from .map_mangrove_extent import ALGORITHM as ONE_ESTUARY

ALGORITHM = Declaration(
    id="mapmanyestuaries",
    name=tr("Map many estuaries"),
    group="mapping",
    command=["map"],
    tags=tr("mangrove,batch,many,folder").split(","),
    help=tr(
        "Runs Map mangrove extent on several images, with one table of their hectares.\n\n"
        "The model is loaded once. An image that fails does not stop the others, and a second run "
        "skips the maps that are finished."
    ),
    example={"INPUT": ["north.tif", "south.tif"], "OUTPUT": "maps"},
    fields=[
        Rasters("INPUT", POSITIONAL, tr("Sentinel-2 imagery"), tr("A layer for each estuary.")),
        *(field for field in ONE_ESTUARY.fields[1:] if field not in MAP_OUTPUTS),
        FolderOutput(
            "OUTPUT",
            "--output",
            tr("Folder of maps"),
            tr("It gets a class map for each image, and hectares.csv."),
        ),
        LayersResult("MAPS", "maps", tr("Maps")),
        FileResult("TABLE", "table", tr("Hectares")),
    ],
)
