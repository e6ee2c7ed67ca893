"""Give the engine a raster as QGIS shows it: with the CRS and nodata that are set on the layer."""

import math

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsRasterDataProvider,
    QgsRasterLayer,
)

from ..i18n import tr
from .field import Run


def raster_source(layer: QgsRasterLayer, run: Run) -> str:
    """What GDAL opens: the layer's own source, or a VRT of it that carries the overrides."""
    if layer.providerType() != "gdal":
        message = tr(
            "{layer} is not a raster file: web maps (WMS, XYZ) hold only pictures, without the "
            "measured bands; download the imagery, or save the layer as GeoTIFF, and use that file."
        )
        raise QgsProcessingException(message.format(layer=layer.name()))
    provider = layer.dataProvider()
    bands = range(1, layer.bandCount() + 1)
    if _has_own_crs(layer) or any(_has_own_nodata(provider, band) for band in bands):
        return _write_vrt(layer, run)
    return layer.source()


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    if crs.authid().startswith("EPSG:"):
        return crs.authid()
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)


def _has_own_crs(layer: QgsRasterLayer) -> bool:
    return layer.crs().isValid() and layer.crs() != layer.dataProvider().crs()


def _has_own_nodata(provider: QgsRasterDataProvider, band: int) -> bool:
    unticked = provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
    return unticked or bool(provider.userNoDataValues(band))


def _write_vrt(layer: QgsRasterLayer, run: Run) -> str:
    from osgeo import gdal

    path = run.copy_path(layer.name(), "vrt", layer)
    vrt = gdal.Translate(
        path,
        layer.source(),
        format="VRT",
        outputSRS=crs_text(layer.crs()) if _has_own_crs(layer) else None,
    )
    provider = layer.dataProvider()
    for number in range(1, layer.bandCount() + 1):
        band = vrt.GetRasterBand(number)
        if not provider.useSourceNoDataValue(number):
            band.DeleteNoDataValue()
        if (added := _added_nodata(layer, number)) is None:
            continue
        if band.GetNoDataValue() is None:
            band.SetNoDataValue(added)
        else:
            # A band has one nodata value, and takes it wherever its source has the added one.
            source = band.GetMetadataItem("source_0", "vrt_sources")
            source = source.replace("SimpleSource", "ComplexSource").replace(
                "</ComplexSource>", f"<NODATA>{added!r}</NODATA></ComplexSource>"
            )
            band.SetMetadataItem("source_0", source, "vrt_sources")
    vrt.FlushCache()
    return path


def _added_nodata(layer: QgsRasterLayer, band: int) -> float | None:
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
