"""The plugin's text in the language of QGIS. The engine reads the same catalogue."""

# Python 3.9 imports this, to say that it is too old.
from __future__ import annotations

import functools
import gettext
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QLocale

FOLDER = Path(__file__).parent


def tr(text: str) -> str:
    return _translations(catalogue()).gettext(text)


@functools.cache
def catalogue() -> Path | None:
    """QGIS changes its language only when it starts."""
    return catalogue_for(QgsApplication.instance().translation() or QgsApplication.locale())


def catalogue_for(code: str) -> Path | None:
    locale = QLocale(code)
    if locale.script() == QLocale.Script.TraditionalHanScript:
        return None
    path = FOLDER / f"{locale.name().partition('_')[0]}.mo"
    return path if path.is_file() else None


@functools.cache
def _translations(path: Path | None) -> gettext.NullTranslations:
    if path is None:
        return gettext.NullTranslations()
    with path.open("rb") as file:
        return gettext.GNUTranslations(file)
