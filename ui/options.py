"""Tidewood's page in Settings > Options."""

from qgis.gui import QgsFileWidget, QgsOptionsPageWidget, QgsOptionsWidgetFactory, QgsSpinBox
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QLabel, QWidget

from ..i18n import catalogue, tr
from ..processing_provider import settings
from ..processing_provider.setting_fields import DEVICE
from . import icon

PAGE = "tidewoodOptions"


class OptionsFactory(QgsOptionsWidgetFactory):
    def __init__(self) -> None:
        super().__init__("Tidewood", icon())

    def createWidget(self, parent: QWidget | None = None) -> "OptionsPage":
        return OptionsPage(parent)


class OptionsPage(QgsOptionsPageWidget):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setObjectName(PAGE)
        self.interpreter = QgsFileWidget()
        self.interpreter.setFilePath(settings.INTERPRETER.get())
        self.interpreter.lineEdit().setPlaceholderText(tr("The one that Set up engine builds"))
        self.interpreter.setToolTip(tr("A Python of your own that has Tidewood's packages."))

        self.device = QComboBox()
        self.device.addItems(settings.DEVICES)
        self.device.setCurrentText(settings.DEVICE.get())
        self.device.setToolTip(DEVICE.tooltip)

        self.threads = QgsSpinBox()
        self.threads.setRange(0, settings.MOST_THREADS)
        self.threads.setClearValue(0, tr("One for each core"))
        self.threads.setValue(int(settings.THREADS.get()))
        self.threads.setToolTip(tr("Fewer threads leave room for other work."))

        self.model_folder = QgsFileWidget()
        self.model_folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.model_folder.setFilePath(settings.MODEL_FOLDER.get())
        self.model_folder.setToolTip(
            tr("The mapping dialogs browse for models here, and find them here by file name.")
        )

        form = QFormLayout(self)
        form.addRow(tr("The engine's Python"), self.interpreter)
        form.addRow(DEVICE.label, self.device)
        form.addRow(tr("CPU threads"), self.threads)
        form.addRow(tr("Model folder"), self.model_folder)
        if catalogue():
            form.addRow(QLabel(tr("Tidewood's text in this language is a machine translation.")))

    def apply(self) -> None:
        settings.INTERPRETER.set(_path(self.interpreter))
        settings.DEVICE.set(self.device.currentText())
        settings.THREADS.set(str(self.threads.value()))
        settings.MODEL_FOLDER.set(_path(self.model_folder))


def _path(widget: QgsFileWidget) -> str:
    # Windows' "Copy as path" adds quotes.
    return str(widget.filePath()).strip(' "')
