"""Styles for the species rasters. Each takes the loaded layer and the command's result."""

from typing import Any

from qgis.core import (
    QgsContrastEnhancement,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
)

from . import styles

# Enough pixels to find the ends of a stretch.
STRETCH_SAMPLE = 250_000
# For red, green and blue: false colour, or failing that, the usual radar composites.
COMPOSITES = (
    ("nir", "red", "green"),
    ("Pauli_even", "Pauli_volume", "Pauli_odd"),
    ("S1_VV", "S1_VH", "S1_VV"),
)


def features(layer: QgsRasterLayer, result: dict[str, Any]) -> None:
    names = result["features"]
    composite = next(bands for bands in COMPOSITES if set(bands) <= set(names))
    bands = [names.index(name) + 1 for name in composite]
    layer.setRenderer(QgsMultiBandColorRenderer(layer.dataProvider(), *bands))
    layer.setContrastEnhancement(
        QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
        QgsRasterMinMaxOrigin.Limits.CumulativeCut,
        sampleSize=STRETCH_SAMPLE,
    )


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
