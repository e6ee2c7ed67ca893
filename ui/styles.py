"""Styles for the engine's outputs. Each takes the loaded layer and the command's result."""

import json
from collections.abc import Sequence
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

BACKGROUND = "other"
# Thin enough to see the imagery through, and yet not the same as ground that was not observed.
BACKGROUND_ALPHA = 70
VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
# For red, green and blue. Vegetation is red in the first, which sets mangroves off from mud.
COMPOSITES = (
    ("nir", "red", "green"),
    ("red", "green", "blue"),
    ("Pauli_even", "Pauli_volume", "Pauli_odd"),
    ("S1_VV", "S1_VH", "S1_VV"),
)
# Enough pixels to find the ends of a stretch.
STRETCH_SAMPLE = 250_000


def class_raster(layer: QgsRasterLayer, result: dict[str, Any]) -> None:
    """The names and colours that the raster itself carries."""
    from osgeo import gdal

    classes = []
    for entry in json.loads(gdal.Open(layer.source()).GetMetadataItem("TIDEWOOD_CLASSES")):
        colour = QColor(entry["colour"])
        if entry["value"] == 0:
            colour.setAlpha(BACKGROUND_ALPHA)
        classes.append(QgsPalettedRasterRenderer.Class(entry["value"], colour, entry["name"]))
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


def probability_raster(
    layer: QgsRasterLayer, result: dict[str, Any], band: int | None = None
) -> None:
    """From 0 to 1; by default, of the first class that is not the background."""
    provider = layer.dataProvider()
    band = band or (2 if provider.bandDescription(1) == BACKGROUND else 1)
    step = 1 / (len(VIRIDIS) - 1)
    stops = [QgsGradientStop(index * step, QColor(name)) for index, name in enumerate(VIRIDIS)]
    ramp = QgsGradientColorRamp(stops[0].color, stops[-1].color, False, stops[1:-1])
    colours = QgsColorRampShader(0, 1, ramp)
    colours.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(s.offset, s.color, f"{s.offset:g}") for s in stops]
    )
    shader = QgsRasterShader(0, 1)
    shader.setRasterShaderFunction(colours)
    renderer = QgsSingleBandPseudoColorRenderer(provider, band, shader)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(1)
    layer.setRenderer(renderer)


def composite(layer: QgsRasterLayer, result: dict[str, Any]) -> None:
    """The first of `COMPOSITES` that the layer has the bands for, stretched."""
    provider = layer.dataProvider()
    numbers = {provider.bandDescription(n): n for n in range(1, layer.bandCount() + 1)}
    if names := next((names for names in COMPOSITES if set(names) <= set(numbers)), None):
        layer.setRenderer(QgsMultiBandColorRenderer(provider, *map(numbers.get, names)))
        layer.setContrastEnhancement(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
            QgsRasterMinMaxOrigin.Limits.CumulativeCut,
            sampleSize=STRETCH_SAMPLE,
        )


def class_features(layer: QgsVectorLayer, result: dict[str, Any]) -> None:
    """Features by their `value`, in the colours of the result's `classes`."""
    categorise(layer, "value", [entry for entry in result["classes"] if entry["value"]])


def categorise(layer: QgsVectorLayer, column: str, classes: Sequence[dict[str, Any]]) -> None:
    """Each of `classes` has a `value` of the column, a `name` and a `colour`."""
    categories = []
    for entry in classes:
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        symbol.setColor(QColor(entry["colour"]))
        symbol.symbolLayer(0).setStrokeColor(QColor(entry["colour"]).darker())
        categories.append(QgsRendererCategory(entry["value"], symbol, entry["name"]))
    layer.setRenderer(QgsCategorizedSymbolRenderer(column, categories))
