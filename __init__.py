"""Tidewood's QGIS plugin. The engine that it starts is in `src/tidewood`."""


def classFactory(iface: object) -> object:
    from .plugin import TidewoodPlugin

    return TidewoodPlugin()
