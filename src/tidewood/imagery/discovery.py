"""From what the user points at to the product that it is."""

from tidewood.imagery.files import display_name
from tidewood.imagery.product import Product
from tidewood.imagery.raster_bands import describe_raster
from tidewood.imagery.source import ImageSource


def describe(source: ImageSource) -> Product:
    return describe_raster(str(source.path), display_name(str(source.path)), source)


def describe_height(path: str) -> Product:
    return describe(ImageSource(path, {"height": 1}))
