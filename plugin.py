"""What QGIS loads and unloads."""

from qgis.core import QgsApplication

from .processing_provider.provider import TidewoodProvider


class TidewoodPlugin:
    def __init__(self) -> None:
        self.provider: TidewoodProvider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = TidewoodProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
