"""From what the user points at to an open scene, and the log of how it was read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import rasterio

from tidewood import feedback
from tidewood.imagery import block_cache, radiometry
from tidewood.imagery.checks import check_corrected, check_tiles_agree, check_top_of_atmosphere
from tidewood.imagery.discovery import describe, describe_height
from tidewood.imagery.layering import open_layers
from tidewood.imagery.names import HEIGHT, has_words
from tidewood.imagery.scene import Scene
from tidewood.imagery.selection import named_bands, others_among, select
from tidewood.imagery.source import ImageSource
from tidewood.inference.card import Units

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
        witnesses = others_among(available, chosen, WITNESSES) if units == "reflectance" else []
        layers = open_layers(product, chosen, witnesses, source, units, stack)
        scene = Scene(product, chosen + witnesses, layers)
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
