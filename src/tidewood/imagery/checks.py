"""Refuse reflectance that would give a plausible but wrong map."""

import numpy as np

from tidewood.errors import TidewoodError
from tidewood.imagery import radiometry
from tidewood.imagery.names import light_among
from tidewood.imagery.product import Product
from tidewood.imagery.sampling import windows_within
from tidewood.imagery.scene import Scene
from tidewood.imagery.source import ImageSource


def check_tiles_agree(scene: Scene, product: Product, source: ImageSource) -> None:
    if len(product.tile_bounds) < 2 or not radiometry.may_hide_shift(scene.calibrations, source):
        return
    light = light_among(scene.bands)
    planes = [scene.bands.index(band) for band in light]
    samples = {}
    for name, bounds in list(product.tile_bounds.items())[:: len(product.tile_bounds) // 32 + 1]:
        pixels = map(scene.read, windows_within(bounds, scene.grid))
        samples[name] = np.hstack([values[planes][:, valid] for values, valid in pixels])
    radiometry.check_same_shift(light, samples)


def check_corrected(scene: Scene, product: Product, source: ImageSource) -> None:
    """An Earth Engine export does not say whether it is Level 1, but its plants do."""
    if product.top_of_atmosphere is not None or any(mask.rule == "scl" for mask in product.masks):
        return
    scene.top_of_atmosphere = radiometry.looks_uncorrected(scene.bands, scene.sample())
    if scene.top_of_atmosphere and not source.allow_top_of_atmosphere:
        raise TidewoodError(
            "{name} looks like top-of-atmosphere (Level 1) reflectance, since its plants are "
            "brighter in blue than in green; download Level 2, correct it with Prepare imagery "
            "(tidewood prepare), or set --allow-top-of-atmosphere.",
            name=product.name,
        )


def check_top_of_atmosphere(product: Product, source: ImageSource) -> None:
    if product.top_of_atmosphere and not source.allow_top_of_atmosphere:
        raise TidewoodError(
            "{name} is a top-of-atmosphere (Level 1) product, not surface reflectance; download "
            "Level 2, or correct it with Prepare imagery (tidewood prepare).",
            name=product.name,
        )
