"""How Tidewood looks in QGIS."""

from pathlib import Path

from qgis.PyQt.QtGui import QIcon


def icon(name: str = "tidewood") -> QIcon:
    return QIcon(icon_path(name))


def icon_path(name: str = "tidewood") -> str:
    return str(Path(__file__).with_name("icons") / f"{name}.svg")
