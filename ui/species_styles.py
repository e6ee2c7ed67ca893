"""Styles for the species rasters. Each takes the loaded layer and the command's result."""

from typing import Any

from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer

from . import styles


def shares(layer: QgsRasterLayer, result: dict[str, Any]) -> None:
    """From 0 to 1, of the species with the most hectares."""
    hectares = list(result["species_hectares"].values())
    styles.probability_raster(layer, result, hectares.index(max(hectares)) + 1)


def communities(layer: QgsRasterLayer, result: dict[str, Any]) -> None:
    """Only the communities that occur, since a model has a class for every pair of species."""
    styles.class_raster(layer, result)
    classes = [
        entry
        for entry in layer.renderer().classes()
        if entry.value == 0 or entry.label in result["community_hectares"]
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
