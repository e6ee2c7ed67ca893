"""What the bands of one raster are, from its labels, tags and colours."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from tidewood.errors import TidewoodError
from tidewood.imagery import names
from tidewood.imagery.files import files_behind, open_raster, reading
from tidewood.imagery.masks import DATA_MASK, RULES
from tidewood.imagery.product import Band, Calibration, Mask, Product
from tidewood.imagery.radiometry import LANDSAT, PREPARED, TAGS
from tidewood.imagery.sampling import spread_windows
from tidewood.imagery.source import ImageSource

# Written by Prepare imagery, whose values need no second-guessing.
REFLECTANCE_TAG = "TIDEWOOD_REFLECTANCE"
SURFACE, TOP_OF_ATMOSPHERE = "surface", "top of atmosphere"
PICTURE, STORED = "none: 8-bit picture", "none: as stored"

LANDSAT_LEVEL2 = Calibration(2.75e-5, -0.2, LANDSAT)
_COLOUR_INFRARED = ("nir", "red", "green")
_OPAQUE = (1, 255, 65535)
# Enough to look past a feathered rim, or a patch of glare.
_ALPHA_PIXELS = 1 << 16
_WEB_SERVICES = ("WMS", "WMTS")


def describe_raster(raster: str, name: str, source: ImageSource) -> Product:
    """`name` is the file's name, or for a mosaic that of a tile: it may tell the sensor."""
    with open_raster(raster) as dataset:
        _check_imagery(dataset, name)
        labels = _labels(dataset, name)
        sensor = source.sensor or names.guess_sensor(labels, name)
        product = Product(name, [], files=list(map(Path, files_behind(dataset))), sensor=sensor)
        for index, label in zip(dataset.indexes, labels, strict=True):
            meaning = names.canonical(label, sensor) or _by_wavelength(dataset, index)
            meaning = meaning or names.plain(label) or f"band{index}"
            chosen = index in source.bands.values()
            if not chosen and meaning not in RULES and is_alpha(dataset, index):
                meaning = DATA_MASK
            if meaning in RULES and not chosen:
                product.masks.append(Mask(raster, (index,), meaning))
            else:
                product.bands.append(tagged_band(dataset, raster, index, label, meaning, name))
        tags = dataset.tags()
    product.top_of_atmosphere = (
        tags[REFLECTANCE_TAG] == TOP_OF_ATMOSPHERE
        if REFLECTANCE_TAG in tags
        else is_top_of_atmosphere(" ".join([name, tags.get("PRODUCT_TYPE", ""), *labels]), product)
    )
    return product


def tagged_band(
    dataset: DatasetReader, raster: str, index: int, label: str, name: str, file_name: str
) -> Band:
    band = Band(raster, index, label or f"band {index}", name, dataset.dtypes[index - 1])
    tags = dataset.tags() | dataset.tags(index)
    scale, offset = dataset.scales[index - 1], dataset.offsets[index - 1]
    if tags.get(REFLECTANCE_TAG) == PICTURE:  # widened only to make room for nodata
        return replace(band, dtype="uint8")
    if tags.get(REFLECTANCE_TAG) in (SURFACE, TOP_OF_ATMOSPHERE):
        # Other programs keep tags such as this one, and drop the scale.
        lost = scale == 1 and band.dtype == "int16"
        return replace(band, calibration=Calibration(1e-4 if lost else scale, offset, PREPARED))
    if (scale, offset) != (1, 0):
        # An offset in counts with no scale beside it is Sentinel-2's.
        scale = 1e-4 if scale == 1 and offset == -1000 else scale
        return replace(band, calibration=Calibration(scale, offset, TAGS))
    if "BOA_ADD_OFFSET" in tags:  # kept when GDAL converts a SAFE product
        stated = Calibration(1e-4, float(tags["BOA_ADD_OFFSET"]) / 1e4, TAGS)
        return replace(band, calibration=stated if band.dtype == "uint16" else None)
    if names.has_words(f"{label} {file_name}", r"sr_b\d|l2s[pr]") and name in names.REFLECTIVE:
        return replace(band, calibration=LANDSAT_LEVEL2)
    return band


def is_alpha(dataset: DatasetReader, index: int) -> bool:
    """GDAL calls the fourth band of any byte TIFF alpha, though it may be infrared or height."""
    if dataset.colorinterp[index - 1] != ColorInterp.alpha:
        return False
    with reading(dataset.name):
        seen = np.empty(0, dataset.dtypes[index - 1])
        for window in spread_windows(dataset):
            values = dataset.read(index, window=window)
            seen = np.concatenate([seen, values[values > 0]])
            if seen.size >= _ALPHA_PIXELS:
                break
    return not seen.size or bool(seen.max() in _OPAQUE and np.mean(seen == seen.max()) > 0.6)


def _check_imagery(dataset: DatasetReader, name: str) -> None:
    if dataset.driver in _WEB_SERVICES:
        raise TidewoodError(
            "{name} is a web map, which holds pictures and not measurements; download the imagery "
            "as files.",
            name=name,
        )
    if not dataset.count:
        raise TidewoodError(
            "{name} holds several rasters and no bands of its own; choose one of its sub-layers.",
            name=name,
        )
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise TidewoodError(
            "{name} holds complex radar values; choose optical imagery here.", name=name
        )


def _labels(dataset: DatasetReader, name: str) -> list[str]:
    labels = [_label(dataset, index) for index in dataset.indexes]
    if dataset.count == 1 and not names.band_token(labels[0]) and names.band_token(Path(name).stem):
        return [Path(name).stem]
    if any(
        names.canonical(label) and not names.has_words(label, "alpha|band_?\\d+")
        for label in labels
    ):
        return labels
    colours = [colour.name for colour in dataset.colorinterp]
    if dataset.count in (3, 4) and names.is_colour_infrared(name):
        colours[:3] = _COLOUR_INFRARED
    return [
        colour if colour in names.REFLECTIVE else label
        for colour, label in zip(colours, labels, strict=True)
    ]


def _label(dataset: DatasetReader, index: int) -> str:
    tags = dataset.tags(index)
    label = tags.get("BANDNAME") or dataset.descriptions[index - 1] or tags.get("long_name")
    if not label and dataset.driver == "VRT":
        # "Build virtual raster" names no bands, but the files that it stacks do.
        first = dataset.tags(index, ns="vrt_sources").get("source_0", "")
        file = re.search(r"([^>/\\]+)\.\w+</SourceFilename>\s*<SourceBand>1<", first)
        if file and len(dataset.files) >= dataset.count and names.band_token(file[1]):
            label = file[1]
    return label or ""


def _by_wavelength(dataset: DatasetReader, index: int) -> str | None:
    """ENVI headers and cloud-optimised products say where each band lies in the spectrum."""
    stated = dataset.tags(index, ns="IMAGERY").get("CENTRAL_WAVELENGTH_UM")
    number = re.match(r"\d+\.?\d*", stated or dataset.tags(index).get("wavelength", ""))
    return names.at_wavelength(float(number[0])) if number else None


def is_top_of_atmosphere(words: str, product: Product) -> bool | None:
    """Going by `words` from the product's names and tags, and by its bands."""
    if names.has_words(words, "(msi)?l2a|s2msi2a|l2sp|l2sr|hls|boa|sr"):
        return False
    # Atmospheric correction uses up the cirrus band, so other surface products have none.
    cirrus = any(band.name == "cirrus" for band in product.bands)
    named = names.has_words(words, "(msi)?l1c|s2msi1c|l1tp|l1g[ts]|(8_9|e?tm)_l1|toa")
    return cirrus or named or None
