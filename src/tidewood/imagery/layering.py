"""Open the layers behind a scene's bands, and tell each what counts as no data."""

from contextlib import ExitStack
from dataclasses import replace

from tidewood.errors import TidewoodError
from tidewood.imagery import radiometry
from tidewood.imagery.files import display_name, grid_of, open_raster, stated_crs
from tidewood.imagery.layer import Layer
from tidewood.imagery.masks import DATA_MASK
from tidewood.imagery.names import HEIGHT, light_among
from tidewood.imagery.product import Band, Mask, Product
from tidewood.imagery.resampling import footprint
from tidewood.imagery.source import ImageSource
from tidewood.inference.card import Units

# Metres; -999, -9999 and -99999 are all in use for nodata, not always tagged.
HEIGHT_LIMITS = (-500.0, 9000.0)


def open_layers(
    product: Product,
    chosen: list[Band],
    witnesses: list[Band],
    source: ImageSource,
    units: Units,
    stack: ExitStack,
) -> list[Layer]:
    """The first, which gives the scene its grid, has the finest of the chosen spectral bands."""
    layers = _open_spectral(product, chosen + witnesses, source, units, stack)
    layers.sort(
        key=lambda la: (set(la.bands).isdisjoint(chosen), abs(la.grid.transform.determinant))
    )
    for band in chosen:
        if band.name == HEIGHT:
            layers.append(_open_height(band, layers, source, stack))
    return layers


def _open_spectral(
    product: Product, bands: list[Band], source: ImageSource, units: Units, stack: ExitStack
) -> list[Layer]:
    """A layer for each raster that holds spectral bands or masks."""
    spectral = [band for band in bands if band.name != HEIGHT]
    used = {band.raster for band in bands}
    others = {band.raster for band in product.bands} - used
    masks = [
        mask
        for mask in product.masks
        if (mask.raster not in others if mask.rule == DATA_MASK else not source.keep_clouds)
    ]
    light = light_among([band.name for band in bands]) if units == "reflectance" else []
    layers = []
    for raster in dict.fromkeys([b.raster for b in spectral] + [m.raster for m in masks]):
        own = [band for band in spectral if band.raster == raster]
        if light and (measures := [band for band in own if band.name not in light]):
            # A layer of their own, since the limits of reflectance do not hold for them.
            layers.append(_open_layer(raster, measures, [], source, stack))
            own = [band for band in own if band.name in light]
        own_masks = [mask for mask in masks if mask.raster == raster]
        if not (own or own_masks):
            continue
        layer = _open_layer(raster, own, own_masks, source, stack)
        if light:
            layer.limits = radiometry.STORED_LIMITS
            if len(own) < 3 and not _declares(layer):
                layer.fills.add(0.0)
        layer.dark_is_fill = len(own) >= 3 and (
            bool(light) or (own[0].dtype.startswith("uint") and not _declares(layer))
        )
        layers.append(layer)
    return layers


def _declares(layer: Layer) -> bool:
    """Whether the raster says where it has no data, so that black pixels are just black."""
    return bool(layer.masks) or layer.dataset.nodata is not None or layer.nodata is not None


def _open_layer(
    raster: str, bands: list[Band], masks: list[Mask], source: ImageSource, stack: ExitStack
) -> Layer:
    # GTIFF_DIRECT_IO would be quicker on uncompressed files, but reads a truncated one silently.
    dataset = stack.enter_context(open_raster(raster))
    nodata = None if source.nodata is None else float(source.nodata)
    return Layer(dataset, grid_of(dataset, source), bands, masks, nodata)


def _open_height(band: Band, images: list[Layer], source: ImageSource, stack: ExitStack) -> Layer:
    dataset = stack.enter_context(open_raster(band.raster))
    if images and all(band.raster != other.raster for other in images[0].bands):
        # The user's overrides describe the imagery; a height raster with no CRS shares its CRS.
        crs = None if stated_crs(dataset) else images[0].grid.crs.to_wkt()
        source = replace(source, crs=crs)
    layer = Layer(dataset, grid_of(dataset, source), [band], [], limits=HEIGHT_LIMITS)
    if band.calibration:
        low, high = ((h - band.calibration.offset) / band.calibration.scale for h in HEIGHT_LIMITS)
        layer.limits = (low, high)
    if images and not footprint(images[0].grid, layer.grid):
        raise TidewoodError(
            "The height raster {name} does not overlap the imagery; choose one of the same place, "
            "and check the CRS of both.",
            name=display_name(band.raster),
        )
    return layer
