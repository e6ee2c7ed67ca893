"""Give the engine a raster as QGIS shows it: with the CRS and nodata that are set on the layer."""

import math
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsRasterLayer,
)
from qgis.PyQt.QtXml import QDomDocument

from ..i18n import tr
from .field import Run


def raster_source(layer: QgsRasterLayer, run: Run) -> str:
    """What GDAL opens: the layer's own source, or a VRT of it that carries the overrides."""
    _require_file(layer)
    run.note_input(layer)
    if _has_own_crs(layer) or _ignores_file_nodata(layer) or _added_nodata(layer) != [None]:
        return _write_vrt(layer, run)
    return layer.source()


def imagery_arguments(layer: QgsRasterLayer, run: Run) -> list[str]:
    """Overrides go as options where they can: a VRT hides the product's other files."""
    _require_file(layer)
    run.note_input(layer)
    nodata, *others = _added_nodata(layer)
    if others or _ignores_file_nodata(layer):
        return [_write_vrt(layer, run)]
    arguments = [layer.source()]
    if _has_own_crs(layer):
        arguments.append(f"--crs={crs_text(layer.crs())}")
    if nodata is not None:
        arguments.append(f"--nodata={nodata}")
    return arguments


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    if crs.authid().startswith("EPSG:"):
        return crs.authid()
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)


def _require_file(layer: QgsRasterLayer) -> None:
    if layer.providerType() != "gdal":
        message = tr(
            "{layer} is not a raster file, and web maps (WMS, XYZ) hold only pictures; download "
            "the imagery with its bands, or save the layer as GeoTIFF, and use that file."
        )
        raise QgsProcessingException(message.format(layer=layer.name()))


def _has_own_crs(layer: QgsRasterLayer) -> bool:
    return layer.crs().isValid() and layer.crs() != layer.dataProvider().crs()


def _ignores_file_nodata(layer: QgsRasterLayer) -> bool:
    provider = layer.dataProvider()
    return any(
        provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        for band in _bands(layer)
    )


def _bands(layer: QgsRasterLayer) -> range:
    return range(1, layer.bandCount() + 1)


def _write_vrt(layer: QgsRasterLayer, run: Run) -> str:
    from osgeo import gdal

    path = run.copy_path(layer.name(), "vrt")
    vrt = gdal.Translate(
        path,
        layer.source(),
        format="VRT",
        outputSRS=crs_text(layer.crs()) if _has_own_crs(layer) else None,
    )
    provider = layer.dataProvider()
    second_values = {}
    for number in _bands(layer):
        band = vrt.GetRasterBand(number)
        if not provider.useSourceNoDataValue(number):
            band.DeleteNoDataValue()
        if (added := _added_band_nodata(layer, number)) is None:
            continue
        if band.GetNoDataValue() is None:
            band.SetNoDataValue(added)
        else:
            second_values[number] = added
    vrt.FlushCache()
    del band, vrt
    _skip_in_sources(Path(path), second_values)
    return path


def _skip_in_sources(vrt: Path, values: dict[int, float]) -> None:
    """A band has one nodata value, and takes it wherever its source has the value to skip."""
    # Edited as XML, because asking GDAL 3.12 for a band's `vrt_sources` aborts the process.
    document = QDomDocument()
    document.setContent(vrt.read_bytes())
    for number, value in values.items():
        band = document.elementsByTagName("VRTRasterBand").at(number - 1).toElement()
        source = band.elementsByTagName("SourceBand").at(0).parentNode().toElement()
        source.setTagName("ComplexSource")
        skipped = source.appendChild(document.createElement("NODATA"))
        skipped.appendChild(document.createTextNode(repr(value)))
    vrt.write_text(document.toString(), encoding="utf-8")


def _added_nodata(layer: QgsRasterLayer) -> list[float | None]:
    """The different values among the bands."""
    return list({_added_band_nodata(layer, band) for band in _bands(layer)})


def _added_band_nodata(layer: QgsRasterLayer, band: int) -> float | None:
    """The layer's "additional NoData value", as the file stores it."""
    provider = layer.dataProvider()
    ranges = provider.userNoDataValues(band)
    if not ranges:
        return None
    if len(ranges) > 1 or ranges[0].min() != ranges[0].max():
        message = tr(
            "{layer} has a range or several additional NoData values; keep one, or save the layer "
            "as GeoTIFF and use that file."
        )
        raise QgsProcessingException(message.format(layer=layer.name()))
    # QGIS compares it with values that it has already scaled.
    stored = (ranges[0].min() - provider.bandOffset(band)) / provider.bandScale(band)
    return round(stored) if math.isclose(stored, round(stored), abs_tol=1e-6) else stored
