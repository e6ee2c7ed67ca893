"""The example models' entry in the Processing Toolbox.

A model can only be loaded once the provider of its steps is registered, so they have their own.
"""

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..i18n import tr
from ..ui import icon

EXAMPLES = Path(__file__).parent / "examples"


class ExampleProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "tidewoodexamples"

    def name(self) -> str:
        return tr("Tidewood examples")

    def icon(self) -> QIcon:
        return icon()

    def loadAlgorithms(self) -> None:
        for path in sorted(EXAMPLES.glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(path))
            model.setSourceFilePath(str(path))
            self.addAlgorithm(model)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
