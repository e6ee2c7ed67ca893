"""The `tidewood` entry in the Processing Toolbox."""

import importlib

from qgis.core import QgsProcessingProvider

from .algorithm import EngineAlgorithm

# Modules of `algorithms`.
ALGORITHMS = (
    "map_mangrove_extent",
    "map_spartina",
    "map_species",
    "train_model",
)


class TidewoodProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "tidewood"

    def name(self) -> str:
        return "Tidewood"

    def loadAlgorithms(self) -> None:
        for name in ALGORITHMS:
            module = importlib.import_module(f".algorithms.{name}", __package__)
            self.addAlgorithm(EngineAlgorithm(module.ALGORITHM))

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
