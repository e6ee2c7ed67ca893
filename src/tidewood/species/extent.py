"""The map that says where the stands are, so that no share is given to water or fields."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.measure.area import pixel_hectares
from tidewood.measure.classes import choose_classes
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map
from tidewood.rasters import OTHER

# Two Sentinel-2 tiles. A larger map is of a country or the world, and would take minutes to read.
MOST_PIXELS_COUNTED = 1 << 28


class Extent:
    def __init__(self, source: Map, labels: Sequence[str], grid: Grid) -> None:
        self.name, self.files = source.name, source.files
        classes = choose_classes(labels, source, ())
        if not labels:
            self._require_one([entry.name for entry in classes])
        self._values = [entry.value for entry in classes]
        self._is_plain_mask = not self._values
        self._source, self._map = source, source.on(grid)
        # A tile is asked for before it is predicted, and again when it is written.
        self.read = lru_cache(maxsize=16)(self._read)

    def hectares_beyond(self) -> float:
        """Of the stands off the grid. Ask last, since a plain mask's class is found by reading."""
        own = self._source.grid
        if own == self._map.grid:
            return 0.0
        if own.width * own.height > MOST_PIXELS_COUNTED:
            feedback.warn(
                "The extent map {name} is too large to count its stands beyond the features; give "
                "an area of interest to learn how much of your site is not observed.",
                name=self.name,
            )
            return 0.0
        from tidewood.measure.placement import covered_part
        from tidewood.species.plots import covered_parts

        covered, hectares = covered_part(self._map.grid, own), 0.0
        for window in own.windows(WINDOW_SIZE):
            if (stands := np.isin(self._source.read(window), self._values, kind="sort")).any():
                beyond = pixel_hectares(own, window) * (1 - covered_parts(covered, window))
                hectares += float(beyond[stands].sum())
        return max(hectares, 0.0)

    def _read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Where the map shows stands, and where it shows something else."""
        values = self._map.read(window)
        observed = values != UNOBSERVED
        if self._is_plain_mask and (found := values[observed & (values != OTHER)]).size:
            self._values = sorted({*self._values, int(found.min()), int(found.max())})
            self._require_one(self._values)
        stands = np.isin(values, self._values, kind="sort")
        return stands, observed & ~stands

    def _require_one(self, classes: Sequence[object]) -> None:
        """The others may be water, Spartina or forest that was lost."""
        if len(classes) > 1:
            raise TidewoodError(
                "The extent map {name} has several classes ({classes}); say which of them to map "
                "with --extent-class.",
                name=self.name,
                classes=", ".join(map(str, classes)),
            )
