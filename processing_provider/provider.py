"""The `tidewood` entry in the Processing Toolbox."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..ui import icon, icon_path
from .algorithm import EngineAlgorithm

# Modules of `algorithms`.
ALGORITHMS = (
    "map_mangrove_extent",
    "map_many_estuaries",
    "map_spartina",
    "map_species",
    "train_model",
    "prepare_imagery",
    "get_sentinel2",
    "pansharpen",
    "summarize_area",
    "map_change",
    "draw_validation_sample",
    "assess_accuracy",
    "write_report",
    "set_up_engine",
    "check_engine",
    "build_species_features",
    "fit_species_model",
    "map_species_probability",
)


class TidewoodProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "tidewood"

    def name(self) -> str:
        return "Tidewood"

    def icon(self) -> QIcon:
        return icon()

    def svgIconPath(self) -> str:
        return icon_path()

    def loadAlgorithms(self) -> None:
        # QGIS does not see what importlib loads, and would keep it through an upgrade.
        modules = __import__("algorithms", globals(), fromlist=ALGORITHMS, level=1)
        for name in ALGORITHMS:
            self.addAlgorithm(EngineAlgorithm(getattr(modules, name).ALGORITHM))

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
