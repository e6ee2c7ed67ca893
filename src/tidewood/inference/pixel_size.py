"""The pixel size at which a network sees a scene."""

import math

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.inference.card import ModelCard

# Pixel sizes are nominal: Web Mercator's, or a 10 m grid far from its meridian, are a little off.
PIXEL_SIZE_TOLERANCE = 1.02
# Coarse imagery is enlarged only this much. As it is, it loses narrow fringes; enlarged further,
# its blurred shores are mapped as more vegetation.
MOST_ENLARGED = 1.3


def network_grid(grid: Grid, card: ModelCard) -> Grid:
    """The scene's grid, stretched along each side to a pixel size that the model was trained on."""
    if not card.trained_pixel_sizes:
        return grid
    sizes = grid.ground_pixel_size()
    finest, coarsest = card.valid_pixel_sizes
    if min(sizes) * PIXEL_SIZE_TOLERANCE < finest or max(sizes) > coarsest * PIXEL_SIZE_TOLERANCE:
        raise TidewoodError(
            "The image's pixels are {across:.3g} by {down:.3g} m, but this model works from "
            "{finest:g} to {coarsest:g} m; check the layer's CRS, or use other imagery or another "
            "model.",
            across=sizes[0],
            down=sizes[1],
            finest=finest,
            coarsest=coarsest,
        )
    low, high = card.trained_pixel_sizes
    if low / PIXEL_SIZE_TOLERANCE <= min(sizes) and max(sizes) <= high * PIXEL_SIZE_TOLERANCE:
        return grid
    target = resampled_pixel_size(min(sizes), card)
    return grid.resized(
        max(1, round(grid.width * sizes[0] / target)),
        max(1, round(grid.height * sizes[1] / target)),
    )


def resampled_pixel_size(own: float, card: ModelCard) -> float:
    return max(math.sqrt(math.prod(card.trained_pixel_sizes)), own / MOST_ENLARGED)
