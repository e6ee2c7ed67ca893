"""From what the user points at to an open scene, and the log of how it was read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import rasterio

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import block_cache, radiometry
from tidewood.imagery.checks import check_corrected, check_tiles_agree, check_top_of_atmosphere
from tidewood.imagery.discovery import describe, describe_height
from tidewood.imagery.files import display_name, grid_of, open_raster, stated_crs
from tidewood.imagery.layer import Layer
from tidewood.imagery.masks import DATA_MASK
from tidewood.imagery.names import HEIGHT, has_words
from tidewood.imagery.product import Band, Mask, Product
from tidewood.imagery.resampling import footprint
from tidewood.imagery.scene import Scene
from tidewood.imagery.selection import named_bands, others_among, select
from tidewood.imagery.source import ImageSource
from tidewood.inference.card import Units

# Metres; -999, -9999 and -99999 are all in use for nodata, not always tagged.
HEIGHT_LIMITS = (-500.0, 9000.0)
# A hidden offset, haze and cloud show in these, so they are looked at even if not asked for.
WITNESSES = ("blue", "green", "red", "nir")


@contextmanager
def open_scene(
    source: ImageSource,
    bands: Sequence[str] | None = None,
    units: Units = "stored",
    *,
    log: bool = True,
) -> Iterator[Scene]:
    """Open `bands` by name, or all of them. The band `height` is always in metres."""
    with rasterio.Env(), block_cache.restored(), ExitStack() as stack:
        product = describe(source)
        available = named_bands(product, source)
        if source.height and (bands is None or HEIGHT in bands):
            height, files = describe_height(str(source.height))
            available = [*(band for band in available if band.name != HEIGHT), height]
            product.files += files
        elif product.find_height and (bands is None or HEIGHT in bands):
            available = [*available, product.find_height()]
        chosen = list(available) if bands is None else select(available, bands, product)
        if units == "reflectance":
            check_top_of_atmosphere(product, source)
        opened = chosen + others_among(available, chosen, WITNESSES * (units == "reflectance"))
        layers = _open_layers(product, opened, source, units, stack)
        layers.sort(key=lambda layer: _precedence(layer, chosen))
        for band in chosen:
            if band.name == HEIGHT:
                layers.append(_open_height(band, layers, source, stack))
        scene = Scene(product, opened, layers)
        scene.calibrate(source, units)
        if units == "reflectance":
            check_tiles_agree(scene, product, source)
            check_corrected(scene, product, source)
            if not source.keep_clouds:
                scene.test_for_clouds()
            scene.keep_first(len(chosen))
        if log:
            log_reading(scene)
            if units == "reflectance" and scene.top_of_atmosphere:
                feedback.warn(
                    "{name} is a top-of-atmosphere (Level 1) product, so its values include haze.",
                    name=product.name,
                )
        yield scene


def _open_layers(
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
    layers = []
    for raster in dict.fromkeys(
        [band.raster for band in spectral] + [mask.raster for mask in masks]
    ):
        own = [band for band in spectral if band.raster == raster]
        layer = _open_layer(raster, own, [m for m in masks if m.raster == raster], source, stack)
        if units == "reflectance":
            layer.limits = radiometry.STORED_LIMITS
            if len(own) < 3 and not _declares(layer):
                layer.fills.add(0.0)
        layer.dark_is_fill = len(own) >= 3 and (
            units == "reflectance" or (own[0].dtype.startswith("uint") and not _declares(layer))
        )
        layers.append(layer)
    return layers


def _precedence(layer: Layer, chosen: list[Band]) -> tuple[bool, float]:
    """The first layer, which gives the scene its grid, has the finest of the chosen bands."""
    return set(layer.bands).isdisjoint(chosen), abs(layer.grid.transform.determinant)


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


def log_reading(scene: Scene) -> None:
    description = scene.description
    for name, band in description["bands"].items():
        feedback.info(
            "{name}: {label} (band {band} of {file}) x {scale:.6g} {offset:+.6g}, from {basis}.",
            name=name,
            **band | {"basis": radiometry.basis_for_people(band["basis"])},
        )
        if name == HEIGHT and has_words(band["label"], "mns|dsm"):
            feedback.warn(
                "By its name, {name} gives altitude and not height above ground; check that the "
                "model was trained on the same kind.",
                name=band["file"],
            )
    if description["masks"]:
        feedback.info(
            "Not observed where these say so: {masks}.", masks=", ".join(description["masks"])
        )
    if description["cloud_test"]:
        feedback.info(
            "The imagery has no full cloud mask, so wide white patches count as not observed; "
            "shadows and thin cloud are not found."
        )
