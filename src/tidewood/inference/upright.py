"""Show the network a south-up raster the usual way up, so that row order cannot change the map."""

import numpy as np
from affine import Affine
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.imagery import Scene


class UprightScene:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.grid = grid = scene.grid
        self._flipped = grid.transform.determinant > 0
        if self._flipped:
            flip = Affine.translation(0, grid.height) @ Affine.scale(1, -1)
            self.grid = Grid(grid.crs, grid.transform @ flip, grid.width, grid.height)

    def read(self, window: Window, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        return self._scene.read(window, grid)

    def valid(self, window: Window) -> np.ndarray:
        return self.turned(self._scene.valid(self.stored_window(window)))

    def stored_window(self, window: Window) -> Window:
        if not self._flipped:
            return window
        top = self.grid.height - window.row_off - window.height
        return Window(window.col_off, top, window.width, window.height)

    def turned(self, pixels: np.ndarray) -> np.ndarray:
        """From upright rows to stored rows, or back."""
        return pixels[..., ::-1, :] if self._flipped else pixels
