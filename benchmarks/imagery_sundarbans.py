"""Score a map of the Sundarbans download, whose south is forest and whose north is villages."""

from pathlib import Path

import rasterio

from benchmarks.timing import SHARED_DATA
from tidewood.imagery import ImageSource, open_scene

SUNDARBANS = SHARED_DATA / "as-downloaded" / "sundarbans-eo-browser"
# Model-labelled, from a false-colour picture. The shipped models train on the rows above 300.
VILLAGES, FOREST = slice(300, 450), slice(700, None)
LEAST_TREE_NDVI = 0.5


def mangrove_shares(classes: Path) -> tuple[float, float, float]:
    """Of the forest's trees, of the villages with their ponds and fields, and of their trees."""
    with open_scene(ImageSource(SUNDARBANS), ["red", "nir"], "reflectance", log=False) as scene:
        (red, nir), valid = scene.read(scene.grid.window)
    trees = valid & (nir - red > LEAST_TREE_NDVI * (nir + red))
    with rasterio.open(classes) as dataset:
        mangrove = dataset.read(1) == 1
    return (
        mangrove[FOREST][trees[FOREST]].mean(),
        mangrove[VILLAGES][valid[VILLAGES]].mean(),
        mangrove[VILLAGES][trees[VILLAGES]].mean(),
    )
