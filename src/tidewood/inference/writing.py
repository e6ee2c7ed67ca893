"""Turn blocks of probabilities into the map's rasters, and add up their hectares."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from tidewood.imagery import Scene
from tidewood.inference.jobs import MapOutputs
from tidewood.inference.journal import MapBlock
from tidewood.inference.tiling import Block, Tiler
from tidewood.measure.area import pixel_hectares
from tidewood.rasters import BLOCK, NOT_OBSERVED, class_raster, float_raster, legend

# Finer steps mean nothing, and their noise doubles the time and size of compression.
PROBABILITY_STEPS = 1024


def classified(block: Block, with_probabilities: bool) -> MapBlock:
    probabilities = block.probabilities
    # Plane by plane, since argmax across the first axis is many times slower.
    classes, best = np.zeros(block.valid.shape, np.uint8), probabilities[0]
    for value, plane in enumerate(probabilities[1:], start=1):
        better = (plane > best).view(np.uint8)
        classes = np.maximum(classes, better * np.uint8(value))
        best = np.maximum(best, plane)
    classes[~block.valid] = NOT_OBSERVED
    if not with_probabilities:
        return MapBlock(block.window, classes, None)
    rounded = np.rint(probabilities * PROBABILITY_STEPS) / PROBABILITY_STEPS
    rounded[0] = np.maximum(1 - rounded[1:].sum(0), 0)
    np.copyto(rounded, np.nan, where=~block.valid)
    return MapBlock(block.window, classes, rounded)


def write_rasters(
    blocks: Iterator[MapBlock],
    scene: Scene,
    tiler: Tiler,
    paths: MapOutputs,
    record: dict[str, Any],
) -> np.ndarray:
    """Write the rasters, and return the hectares of each class, then of what was not observed."""
    grid, names = scene.grid, tiler.card.classes
    hectares = np.zeros(len(names) + 1)
    # A block that is written whole, once, never waits in GDAL's cache for its other parts.
    stride = tiler.layout.rows.stride
    size = stride if stride % 16 == 0 and stride <= 2 * BLOCK and not tiler.resampled else BLOCK
    with ExitStack() as stack:
        classes = stack.enter_context(
            class_raster(paths.classes, grid, legend(names), record, size)
        )
        probability = paths.probability and stack.enter_context(
            float_raster(paths.probability, grid, names, record, size)
        )
        for block in blocks:
            classes.write(block.classes, 1, window=block.window)
            if probability:
                probability.write(block.probabilities, window=block.window)
            hectares += _block_hectares(block, scene, tiler)
    return hectares


def _block_hectares(block: MapBlock, scene: Scene, tiler: Tiler) -> np.ndarray:
    masks = [block.classes == value for value in (*range(len(tiler.card.classes)), NOT_OBSERVED)]
    if tiler.area is not None and masks[-1].any():
        masks[-1] &= tiler.in_area(block.window)
    if not any(mask.any() for mask in masks):
        return np.zeros(len(masks))
    areas = pixel_hectares(scene.grid, block.window)
    return np.array([np.einsum("ij,ij", areas, mask) if mask.any() else 0.0 for mask in masks])
