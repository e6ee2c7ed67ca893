"""Tidewood's QGIS plugin. The engine that it starts is in `src/tidewood`."""

import sys

OLDEST_PYTHON = (3, 10)


def classFactory(iface: object) -> object:
    if sys.version_info < OLDEST_PYTHON:
        from .i18n import tr

        raise RuntimeError(tr("The Python in this QGIS is too old; install QGIS 3.44 or later."))
    from .plugin import TidewoodPlugin

    return TidewoodPlugin(iface)
