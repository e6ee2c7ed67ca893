"""Tidewood's engine: mangrove and Spartina mapping, with no QGIS and no Qt."""

__version__ = "0.1.0"
