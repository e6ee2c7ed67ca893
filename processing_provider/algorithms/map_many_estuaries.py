from qgis.core import QgsProcessingAlgorithm, QgsProcessingOutputMultipleLayers

from ...i18n import tr
from ..algorithm import Declaration
from ..engine import Result
from ..field import POSITIONAL, Run
from ..inputs import Rasters
from ..mapping_fields import MAP_OUTPUTS
from ..outputs import Figure, FolderOutput
from .map_mangrove_extent import ALGORITHM as ONE_ESTUARY


class _Layers(Figure):
    def declare(self, algorithm: QgsProcessingAlgorithm) -> None:
        algorithm.addOutput(QgsProcessingOutputMultipleLayers(self.name, self.label))

    def outputs(self, run: Run, result: Result) -> dict[str, object]:
        return {self.name: self.lookup(result)}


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
        _Layers("MAPS", "maps", tr("Maps")),
    ],
)
