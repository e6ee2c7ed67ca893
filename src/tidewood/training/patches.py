"""Random training patches from the cells of one fold."""

import numpy as np

from tidewood.training.cells import CELL, Cells


class CellPatches:
    """Every labelled pixel is about as likely to be seen, unless rare classes are oversampled."""

    def __init__(self, cells: Cells, visible: np.ndarray, oversample: bool = False) -> None:
        self.cells = cells
        self.visible = visible
        counts = cells.counts * visible[:, None]
        odds = counts.sum(axis=1) / counts.sum()
        if oversample:
            evenly = (counts / counts.sum(axis=0).clip(1)).sum(axis=1)
            odds = odds + evenly / evenly.sum()
        self._cumulative = np.cumsum(odds / odds.sum())

    def batch(
        self, rng: np.random.Generator, count: int, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        bands, labels = zip(*(self._patch(rng, size) for _ in range(count)), strict=True)
        return np.stack(bands), np.stack(labels)

    def _patch(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        number = np.searchsorted(self._cumulative, rng.uniform(0, self._cumulative[-1]), "right")
        image, *cell = self.cells.places[number]
        grid = self.cells.grids[image]
        corner = np.array(cell) * CELL + rng.integers(CELL, size=2) - size // 2
        top, left = corner.clip(0, np.maximum([grid.height - size, grid.width - size], 0))
        return self.cells.read(image, top, left, size, self.visible)
