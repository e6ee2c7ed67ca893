"""The pixel size, bands and units in which a model will take its imagery."""

import math
from collections.abc import Sequence

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.names import HEIGHT
from tidewood.inference.card import ModelCard, Units
from tidewood.inference.pixel_size import MOST_ENLARGED, resampled_pixel_size
from tidewood.training.recipe import Recipe

SAME_PIXEL_SIZE = 0.05
# Finer imagery can be averaged down to the trained pixel size; coarser lacks what the model saw.
FINEST_SHARE = 1 / 8
COARSEST_SHARE = 1.5
# Of images with mixed pixel sizes, the coarsest may be enlarged this much.
MOST_MIXED = 4


def own_pixel_size(grid: Grid) -> float:
    return math.sqrt(math.prod(grid.ground_pixel_size()))


def working_pixel_size(
    sizes: Sequence[float], wanted: float | None, base: ModelCard | None
) -> float:
    """By default the coarsest image's, unless the model to fine-tune would resample that."""
    own = max(sizes)
    if wanted:
        # Mapping would not enlarge even the finest image to it.
        if wanted < max(min(sizes) / MOST_ENLARGED, own / MOST_MIXED):
            raise TidewoodError(
                "A pixel size of {wanted} m is far finer than the imagery's {own} m; choose a "
                "larger one, or leave it out.",
                wanted=wanted,
                own=f"{own:.3g}",
            )
        return wanted
    if base and base.trained_pixel_sizes:
        (low, high), (finest, coarsest) = base.trained_pixel_sizes, base.valid_pixel_sizes
        near = 1 + SAME_PIXEL_SIZE
        if finest <= own <= coarsest and not low / near <= own <= high * near:
            own = resampled_pixel_size(own, base)
    return float(f"{own:.3g}")


def card_pixel_sizes(working: float, finest: float) -> tuple[list[float], list[float]]:
    """The range that is mapped as it is, and the range that is accepted."""
    trained = working * (1 - SAME_PIXEL_SIZE), working * (1 + SAME_PIXEL_SIZE)
    valid = min(working * FINEST_SHARE, finest), working * COARSEST_SHARE
    return [round(size, 6) for size in trained], [round(size, 6) for size in valid]


def working_grid(grid: Grid, pixel_size: float) -> Grid:
    across, down = (size / pixel_size for size in grid.ground_pixel_size())
    if max(abs(across - 1), abs(down - 1)) <= SAME_PIXEL_SIZE:
        return grid
    return grid.resized(max(round(grid.width * across), 1), max(round(grid.height * down), 1))


def bands_and_units(source: ImageSource, recipe: Recipe) -> tuple[list[str], Units]:
    """Reflectance where the imagery gives it, so that the model also suits other products."""
    wanted = [band.strip().lower() for band in recipe.bands]
    if not wanted and source.bands:  # Whoever names some of the bands means those.
        with open_scene(source, log=False) as scene:
            wanted = [*source.bands, *{HEIGHT} & {*scene.bands}]
    with open_scene(source, list(dict.fromkeys(wanted)) or None, log=False) as scene:
        bands = sorted(scene.bands, key=lambda band: band == HEIGHT)
        colours = scene.sample()[[band != HEIGHT for band in scene.bands]]
    if source.height and HEIGHT not in bands:
        feedback.warn("The model does not take height, so the height raster is not used.")
    if recipe.units:
        return bands, recipe.units
    if colours.size and np.array_equal(colours, colours.clip(0, 255).round()):
        return bands, "byte"
    try:
        with open_scene(source, bands, "reflectance", log=False):
            return bands, "reflectance"
    except TidewoodError:
        feedback.info("The imagery is not known to be reflectance, so its stored values are used.")
        return bands, "stored"
