"""Run a species model on the windowed engine, and get its two measures of doubt with it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidewood.errors import TidewoodError
from tidewood.imagery import Scene
from tidewood.inference.card import ModelCard
from tidewood.inference.runtime import Runtime
from tidewood.inference.tiling import Block, Tile, Tiler
from tidewood.rasters import BLOCK
from tidewood.species.coverage import Coverage
from tidewood.species.extent import Extent
from tidewood.vectors import VectorSource

UNCERTAINTY_BANDS = ("entropy", "dissimilarity")
# With more features than this, smaller tiles keep memory down.
MANY_FEATURES = 64
# Few enough that their distances to the plots stay in the processor's cache.
PIXELS_AT_ONCE = 8192


class SpeciesTiler(Tiler):
    """Its blocks hold the species' shares, followed by `UNCERTAINTY_BANDS`."""

    def __init__(
        self,
        scene: Scene,
        card: ModelCard,
        area: VectorSource | None,
        extent: Extent | None,
        has_small_blocks: bool,
    ) -> None:
        size = BLOCK if len(card.bands) <= MANY_FEATURES else BLOCK // 2
        planes = [*card.classes, *UNCERTAINTY_BANDS]
        super().__init__(scene, replace(card, classes=planes, tile_size=size), area)
        self._extent = extent
        self._coverage = Coverage.from_card(card.statistics["coverage"])
        # The card's own tile size bounds the memory of the graph's widest layer.
        self._rows_at_once = max(1, min(card.tile_size**2, PIXELS_AT_ONCE) // size)
        # One tile of thirty features fits the processor's cache, and a run of them does not.
        self._reads_singly = has_small_blocks and size == BLOCK

    def blocks(self, runtime: Runtime) -> Iterator[Block]:
        return (block for _, block in self.blend(self.predict_locally(runtime)))

    def runs(self, first_row: int = 0) -> Iterator[tuple[int, range]]:
        return self.layout.runs(1, first_row) if self._reads_singly else super().runs(first_row)

    def read(self, row: int, columns: range) -> list[Tile]:
        """No features are read where the extent has no stands."""
        run = self.scene.stored_window(self.layout.window(row, columns[0], columns[-1]))
        if self._extent is None or self._extent.read(run)[0].any():
            return super().read(row, columns)
        windows = {column: self.layout.finished_window(row, column) for column in columns}
        return [Tile(row, c, np.zeros((w.height, w.width), bool), None) for c, w in windows.items()]

    def predict(self, tiles: list[Tile], runtime: Runtime) -> list[Tile]:
        """Each pixel stands alone, so tiles need no padding and no fading."""
        for tile in tiles:
            if tile.pixels is not None:
                tile.contribution, tile.pixels = self._planes(tile.pixels[0], runtime), None
        return tiles

    def _planes(self, tile: np.ndarray, runtime: Runtime) -> np.ndarray:
        planes = np.empty((len(self.card.classes), *tile.shape[1:]), np.float32)
        for top in range(0, tile.shape[1], self._rows_at_once):
            rows = np.s_[:, top : top + self._rows_at_once]
            features, strip = np.ascontiguousarray(tile[rows]), planes[rows]
            strip[:-2] = shares = runtime.run(features[None])[0]
            strip[-2] = entropy(shares)
            strip[-1] = self._coverage.dissimilarity(features)
        if not np.isfinite(planes[-2:].sum()):
            raise TidewoodError(
                "The features hold values far too large for this model; set the layer's nodata "
                "value, or build the features again."
            )
        return planes


def entropy(shares: np.ndarray) -> np.ndarray:
    """Across the first axis: 0 for one species alone, 1 for equal shares of all."""
    logarithms = np.log(np.maximum(shares, np.finfo(np.float32).tiny))
    return ((shares * logarithms).sum(axis=0) / -np.log(np.float32(len(shares)))).clip(0, 1)
