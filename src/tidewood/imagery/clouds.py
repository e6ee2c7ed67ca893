"""Opaque cloud in reflectance that came without a cloud mask: bright, white and wide."""

from collections.abc import Callable, Sequence

import numpy as np
from rasterio.windows import Window

from tidewood.grid import Grid
from tidewood.imagery.resampling import Pixels

BANDS = ("blue", "red", "nir")
# The shipped models see through thinner cloud than this.
LEAST_BLUE = 0.2
# Dry ponds and salt flats can be white too, but are seldom as bright as the heart of a cloud.
HEART_BLUE = 0.3
# Shallow banks are as bright in the blue, but not here.
LEAST_NIR = 0.15
# Sand, dikes and dry mud are redder.
LEAST_BLUE_OVER_RED = 0.88
# Roofs and boats are narrower than a heart, and the rest of a cloud lies this near to one.
HEART_METRES, REACH_METRES = 70, 200
# Finer pixels than this come from aircraft, which fly below the clouds.
FINEST_METRES = 1.5
WHITE, HEART = 1, 2


class CloudTest:
    def __init__(self, bands: Sequence[str], grid: Grid) -> None:
        self._planes = [bands.index(band) for band in BANDS]
        self._grid = grid
        pixel = max(grid.ground_pixel_size())
        self._radius = max(1, round((HEART_METRES / pixel - 1) / 2))
        self._reach = self._radius + round(REACH_METRES / pixel)

    @staticmethod
    def applies(bands: Sequence[str], grid: Grid) -> bool:
        return set(BANDS) <= set(bands) and max(grid.ground_pixel_size()) >= FINEST_METRES

    def whiteness(self, values: np.ndarray) -> np.ndarray:
        """0, WHITE or HEART for each pixel."""
        blue, red, nir = (values[plane] for plane in self._planes)
        bright = blue > LEAST_BLUE
        levels = bright.view(np.uint8)
        if (few := np.flatnonzero(bright)).size:
            blue, red, nir = (band.reshape(-1)[few] for band in (blue, red, nir))
            white = (nir > LEAST_NIR) & (blue > LEAST_BLUE_OVER_RED * red)
            levels.put(few, white * np.where(blue > HEART_BLUE, HEART, WHITE))
        return levels

    def find(
        self, values: np.ndarray, window: Window, read: Callable[[Window], Pixels]
    ) -> np.ndarray:
        """Flat positions of the white pixels near a square of heart, the same in any window."""
        levels = self.whiteness(values)
        if not (white := np.flatnonzero(levels > 0)).size:
            return white
        margin = self._radius + self._reach
        rows, columns = (place + margin for place in np.divmod(white, levels.shape[1]))
        wide = np.pad(levels, margin)
        self._fill_margin(wide, rows, columns, window, read)
        heart_rows = np.flatnonzero(wide == HEART) // wide.shape[1]
        if heart_rows.size < (2 * self._radius + 1) ** 2:
            return white[:0]
        # Most windows hold a few white pixels in all, so only the rows near a heart are searched.
        first = max(heart_rows[0] - self._reach, 0)
        part = wide[first : heart_rows[-1] + self._reach + 1]
        centres = ~_grown(part != HEART, self._radius)
        near = np.zeros(wide.shape, bool)
        if centres.any():
            near[first : first + len(part)] = _grown(centres, self._reach)
        return white[near[rows, columns]]

    def _fill_margin(
        self,
        wide: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        window: Window,
        read: Callable[[Window], Pixels],
    ) -> None:
        """Read only the parts of the margin that lie near a white pixel."""
        margin = self._radius + self._reach
        left, top = int(window.col_off) - margin, int(window.row_off) - margin
        height, width = wide.shape
        for near, (first_row, last_row, first_column, last_column) in (
            (rows < 2 * margin, (0, margin, 0, width)),
            (rows >= height - 2 * margin, (height - margin, height, 0, width)),
            (columns < 2 * margin, (0, height, 0, margin)),
            (columns >= width - 2 * margin, (0, height, width - margin, width)),
        ):
            if not near.any():
                continue
            row = max(first_row, rows[near].min() - margin, -top)
            end_row = min(last_row, rows[near].max() + margin + 1, self._grid.height - top)
            column = max(first_column, columns[near].min() - margin, -left)
            end = min(last_column, columns[near].max() + margin + 1, self._grid.width - left)
            if end_row > row and end > column:
                part = Window(left + column, top + row, end - column, end_row - row)
                wide[row:end_row, column:end] = self.whiteness(read(part)[0])


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    """By a square. SciPy would do it too, but takes longer to import than a small map takes."""
    mask = mask.copy()
    for view in (mask, mask.T):
        reached = 0
        while step := min(reached + 1, radius - reached):
            view[step:] |= view[:-step]
            view[:-step] |= view[step:]
            reached += step
    return mask
