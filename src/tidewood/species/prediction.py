"""Run a species model on the windowed engine, and get its two measures of doubt with it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidewood.imagery import Scene
from tidewood.inference.model import Model
from tidewood.inference.runtime import open_runtime
from tidewood.inference.tiling import Block, predict_blocks
from tidewood.rasters import BLOCK
from tidewood.species.coverage import Coverage
from tidewood.vectors import VectorSource

UNCERTAINTY_BANDS = ("entropy", "dissimilarity")
# With more features than this, smaller tiles keep memory down.
MANY_FEATURES = 64


class Predictor:
    """A `Runtime` whose planes are the species' shares, followed by `UNCERTAINTY_BANDS`."""

    batch_size = 1

    def __init__(self, model: Model, threads: int | None) -> None:
        self._card = card = model.card
        self._runtime = open_runtime(model, "cpu", threads)
        self._coverage = Coverage.from_card(card.statistics["coverage"])
        self.description, self.workers = self._runtime.description, self._runtime.workers
        self.tile_size = BLOCK if len(card.bands) <= MANY_FEATURES else BLOCK // 2

    def blocks(self, scene: Scene, area: VectorSource | None) -> Iterator[Block]:
        planes = [*self._card.classes, *UNCERTAINTY_BANDS]
        card = replace(self._card, classes=planes, tile_size=self.tile_size)
        return predict_blocks(scene, self, card, area)

    def run(self, batch: np.ndarray) -> np.ndarray:
        (tile,) = batch
        species = len(self._card.classes)
        planes = np.empty((species + len(UNCERTAINTY_BANDS), *tile.shape[1:]), np.float32)
        # As many pixels at a time as the card allows, which bounds the graph's widest layer.
        rows = max(1, self._card.tile_size**2 // tile.shape[2])
        for top in range(0, tile.shape[1], rows):
            features, strip = tile[:, top : top + rows], planes[:, top : top + rows]
            strip[:species] = self._runtime.run(features[None])[0]
            strip[species] = entropy(strip[:species])
            distances = self._coverage.dissimilarity(features.reshape(len(features), -1))
            strip[species + 1] = distances.reshape(strip.shape[1:])
        return planes[None]


def entropy(shares: np.ndarray) -> np.ndarray:
    """Across the first axis: 0 for one species alone, 1 for equal shares of all."""
    logarithms = np.log(np.maximum(shares, np.finfo(np.float32).tiny))
    return ((shares * logarithms).sum(axis=0) / -np.log(np.float32(len(shares)))).clip(0, 1)
