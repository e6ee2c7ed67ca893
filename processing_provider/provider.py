"""Tidewood's entries in the Processing Toolbox."""

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..i18n import tr
from ..ui import icon, icon_path
from .algorithm import EngineAlgorithm

EXAMPLES = Path(__file__).parent / "examples"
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


class Provider(QgsProcessingProvider):
    """What the algorithms and the example models have in common."""

    def icon(self) -> QIcon:
        return icon()

    def svgIconPath(self) -> str:
        return icon_path()

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False


class TidewoodProvider(Provider):
    def id(self) -> str:
        return "tidewood"

    def name(self) -> str:
        return "Tidewood"

    def loadAlgorithms(self) -> None:
        # QGIS does not see what importlib loads, and would keep it through an upgrade.
        modules = __import__("algorithms", globals(), fromlist=ALGORITHMS, level=1)
        for name in ALGORITHMS:
            self.addAlgorithm(EngineAlgorithm(getattr(modules, name).ALGORITHM))


class ExampleProvider(Provider):
    """A model can only be loaded once the provider of its steps is registered."""

    def id(self) -> str:
        return "tidewoodexamples"

    def name(self) -> str:
        return tr("Tidewood examples")

    def loadAlgorithms(self) -> None:
        for path in sorted(EXAMPLES.glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(path))
            model.setSourceFilePath(str(path))
            self.addAlgorithm(model)
