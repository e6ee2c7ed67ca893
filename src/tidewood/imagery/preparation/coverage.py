"""Choose scenes until every part of an outline has been seen clear often enough."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.features import geometry_mask
from rasterio.warp import reproject, transform_bounds
from rasterio.warp import transform as transform_points

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import DEGREES
from tidewood.imagery.masks import RULES
from tidewood.imagery.preparation.catalogue import Item
from tidewood.imagery.preparation.outline import Outline, inside
from tidewood.imagery.resampling import footprint

# The Sundarbans are 250 km across.
MOST_KILOMETRES = 500
CELLS_ACROSS = 1024
FINEST_CELL_METRES = 20
# A scene is worth its download if it adds a look to this share of its part of the outline.
LEAST_GAIN = 0.01


class Coverage:
    """Counts clear looks on a coarse grid over the outline."""

    def __init__(self, outline: Outline, looks: int) -> None:
        crs = outline.utm()
        metres = outline.on(Grid(crs, Affine.identity(), 1, 1))
        left, bottom, right, top = metres.bounds
        across = max(right - left, top - bottom)
        if not across <= MOST_KILOMETRES * 1000:
            raise TidewoodError(
                "The area is more than {limit} km across; fetch its parts one by one, and check "
                "its CRS.",
                limit=MOST_KILOMETRES,
            )
        cell = max(FINEST_CELL_METRES, across / CELLS_ACROSS)
        size = (math.ceil(length / cell) for length in (right - left, top - bottom))
        self.grid = Grid(crs, Affine(cell, 0, left, 0, -cell, top), *size)
        self.wanted = inside(outline.on(self.grid), self.grid.window, all_touched=True)
        self._looks = looks
        self._count = np.zeros(self.wanted.shape, np.uint8)
        # Each pass counts once, however many of its tiles, or copies of them, show a place.
        self._taken: dict[tuple[str, str], np.ndarray] = defaultdict(
            lambda: np.zeros(self.wanted.shape, bool)
        )

    def region(self) -> shapely.Geometry:
        """In degrees, cut in two where it crosses 180."""
        left, top = self.grid.transform @ (0, 0)
        right, bottom = self.grid.transform @ (self.grid.width, self.grid.height)
        west, south, east, north = transform_bounds(
            self.grid.crs, DEGREES, left, bottom, right, top
        )
        if west < east:
            return shapely.box(west, south, east, north)
        halves = [shapely.box(west, south, 180, north), shapely.box(-180, south, east, north)]
        return shapely.MultiPolygon(halves)

    def could_use(self, item: Item) -> bool:
        """Going by its footprint, before anything is downloaded."""
        near = item.footprint.intersection(self.region())
        if not near.area:
            return False
        shape = shapely.transform(
            near.segmentize(0.05),
            lambda x, y: transform_points(DEGREES, self.grid.crs, x, y),
            interleaved=False,
        )
        covered = geometry_mask([shape], self.wanted.shape, self.grid.transform, True, invert=True)
        return bool((self._new(item, covered) & (self._count < self._looks)).any())

    def take(self, item: Item, scene_classes: Path) -> np.ndarray | None:
        """The cells to download the item for, or None if it adds too little."""
        states = np.zeros(self.wanted.shape, np.uint8)
        with rasterio.open(scene_classes) as dataset:
            classes = dataset.read()
            # 0 is outside the swath, 1 hidden and 2 clear.
            reproject(
                (classes[0] > 0).astype(np.uint8) + RULES["scl"](classes),
                states,
                src_transform=dataset.transform,
                src_crs=dataset.crs,
                dst_transform=self.grid.transform,
                dst_crs=self.grid.crs,
                resampling=Resampling.nearest,
            )
        new = self._new(item, states > 0)
        clear = new & (states == 2)
        counts = self._count[clear]
        if not (counts == 0).any() and (counts < self._looks).sum() <= LEAST_GAIN * new.sum():
            return None
        self._taken[item.overpass] |= new
        self._count += clear
        return clear

    def touches(self, cells: np.ndarray, block: Grid) -> bool:
        window = footprint(block, self.grid, margin=1)
        return window is not None and bool(cells[window.toslices()].any())

    def _new(self, item: Item, covered: np.ndarray) -> np.ndarray:
        taken = self._taken.get(item.overpass)
        return covered & self.wanted if taken is None else covered & self.wanted & ~taken
