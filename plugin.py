"""What QGIS loads and unloads."""

from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtCore import QTimer

from .processing_provider.provider import ExampleProvider, TidewoodProvider

if TYPE_CHECKING:
    from .ui.desktop import Desktop


class TidewoodPlugin:
    def __init__(self, iface: object) -> None:
        self.iface = iface
        self.desktop: Desktop | None = None
        self.provider: TidewoodProvider | None = None
        self.examples: ExampleProvider | None = None
        self.when_idle = QTimer()
        self.when_idle.setSingleShot(True)
        self.when_idle.timeout.connect(self.initProcessing)

    def initProcessing(self) -> None:
        self.provider = self.provider or _registered(TidewoodProvider())
        self.examples = self.examples or _registered(ExampleProvider())

    def initGui(self) -> None:
        from .ui.desktop import Desktop

        self.provider = self.provider or _registered(TidewoodProvider())
        self.desktop = Desktop(self.iface, self.provider)
        # The example models are slow to read, and need not hold up the window.
        self.when_idle.start()

    def unload(self) -> None:
        self.when_idle.stop()
        if self.desktop is not None:
            self.desktop.remove()
        for provider in filter(None, (self.examples, self.provider)):
            QgsApplication.processingRegistry().removeProvider(provider)
        self.desktop = self.provider = self.examples = None


def _registered(provider: QgsProcessingProvider) -> QgsProcessingProvider:
    QgsApplication.processingRegistry().addProvider(provider)
    return provider
