"""What QGIS loads and unloads."""

from typing import TYPE_CHECKING

from qgis.core import QgsApplication

from .processing_provider.example_provider import ExampleProvider
from .processing_provider.provider import TidewoodProvider

if TYPE_CHECKING:
    from .ui.desktop import Desktop


class TidewoodPlugin:
    def __init__(self, iface: object) -> None:
        self.iface = iface
        self.desktop: Desktop | None = None
        self.provider: TidewoodProvider | None = None
        self.examples: ExampleProvider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = TidewoodProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.examples = ExampleProvider()
            QgsApplication.processingRegistry().addProvider(self.examples)

    def initGui(self) -> None:
        from .ui.desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self.iface, self.provider)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.remove()
            self.desktop = None
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.examples)
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = self.examples = None
