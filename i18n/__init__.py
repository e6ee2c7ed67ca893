"""Translation of the plugin's text and of the engine's message templates."""

from qgis.PyQt.QtCore import QCoreApplication


def tr(text: str) -> str:
    return QCoreApplication.translate("Tidewood", text)
