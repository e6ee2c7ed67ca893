"""Run a model over a scene tile by tile, reading and writing while the network works."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import Scene
from tidewood.inference.blending import Axis, Blender, Layout
from tidewood.inference.card import ModelCard
from tidewood.inference.gaps import fill_tile
from tidewood.inference.pixel_size import network_grid
from tidewood.inference.runtime import Runtime
from tidewood.inference.upright import UprightScene
from tidewood.vectors import VectorSource

# Tiles are read in runs about this wide: few calls, and memory that ignores the scene's width.
RUN_PIXELS = 2048

T = TypeVar("T", covariant=True)


class Pending(Protocol[T]):
    def result(self) -> T: ...


class Block(NamedTuple):
    window: Window
    probabilities: np.ndarray
    valid: np.ndarray


@dataclass
class Tile:
    row: int
    column: int
    # On the map's grid, over the tile's finished window: observed, and in the area of interest.
    wanted: np.ndarray
    # Bands and their validity on the network's grid; None when the tile can be skipped.
    pixels: tuple[np.ndarray, np.ndarray] | None
    contribution: np.ndarray | None = None


class Tiler:
    """Cuts one scene into tiles for one model, and puts the predictions back on its grid."""

    def __init__(self, scene: Scene, card: ModelCard, area: VectorSource | None = None) -> None:
        self.scene, self.card, self.area = UprightScene(scene), card, None
        if area is not None:
            from tidewood.inference.area_of_interest import AreaOfInterest

            self.area = AreaOfInterest(area, self.scene.grid)
        self.grid = network_grid(self.scene.grid, card)
        self.resampled = self.grid != self.scene.grid
        self.layout = Layout(
            Axis(self.grid.height, scene.grid.height, card.tile_size, card.overlap),
            Axis(self.grid.width, scene.grid.width, card.tile_size, card.overlap),
        )

    def in_area(self, window: Window) -> np.ndarray | None:
        """Where a finished block lies in the area of interest, if there is one."""
        if self.area is None:
            return None
        return self.scene.turned(self.area.mask(self.scene.stored_window(window)))

    def runs(self, first_row: int = 0) -> Iterator[tuple[int, range]]:
        return self.layout.runs(max(1, RUN_PIXELS // self.card.tile_size), first_row)

    def read(self, row: int, columns: range) -> list[Tile]:
        layout = self.layout
        inside = {
            column: self.area is None or self.area.touches(layout.map_window(row, column))
            for column in columns
        }
        if needed := [column for column in columns if inside[column]]:
            run = layout.window(row, needed[0], needed[-1])
            values, valid = self.scene.read(run, self.grid)
        tiles = []
        for column in columns:
            finished = layout.finished_window(row, column)
            tile = Tile(row, column, np.zeros((finished.height, finished.width), bool), None)
            if inside[column]:
                part = slice(*(edge - run.col_off for edge in layout.columns.span(column)))
                if valid[:, part].any():
                    tile.pixels = values[:, :, part], valid[:, part]
                if not self.resampled:
                    tile.wanted = valid[:, part][: finished.height, : finished.width]
                elif tile.wanted.size:
                    tile.wanted = self.scene.valid(finished)
                if self.area is not None and tile.wanted.size:
                    tile.wanted = tile.wanted & self.area.mask(finished)
            tiles.append(tile)
        return tiles

    def predict(self, tiles: list[Tile], runtime: Runtime) -> list[Tile]:
        """Turn pixels into contributions. It touches no file, so threads can share it."""
        todo = [(tile, *tile.pixels) for tile in tiles if tile.pixels is not None]
        if not todo:
            return tiles
        size = self.card.tile_size
        batch = np.empty((len(todo), len(self.card.bands), size, size), np.float32)
        for slot, (_, values, valid) in zip(batch, todo, strict=True):
            # A model that looks at one pixel at a time has no neighbours to mislead.
            fill_tile(slot, values, valid, mirror=self.card.kind == "segmentation")
        predictions = runtime.run(batch)
        if not np.isfinite(predictions.sum()):
            raise TidewoodError(
                "The network gave values that are not numbers on {device}; run it on the CPU with "
                "--exact, or retrain the model.",
                device=runtime.description,
            )
        for prediction, (tile, _, valid) in zip(predictions, todo, strict=True):
            seen = prediction[:, : valid.shape[0], : valid.shape[1]]
            tile.contribution = self.layout.contribution(tile.row, tile.column, seen)
            tile.pixels = None
        return tiles

    def predict_locally(
        self, runtime: Runtime, first_row: int = 0
    ) -> Generator[list[Tile], None, None]:
        """GDAL is used from this thread alone, while workers run the network."""
        batches = (
            tiles[start : start + runtime.batch_size]
            for tiles in (self.read(*run) for run in self.runs(first_row))
            for start in range(0, len(tiles), runtime.batch_size)
        )
        pool = ThreadPoolExecutor(runtime.workers)
        try:
            yield from in_order(
                (pool.submit(self.predict, batch, runtime) for batch in batches),
                ahead=2 * runtime.workers + 2,
            )
        finally:
            pool.shutdown(cancel_futures=True)

    def blend(self, batches: Iterable[list[Tile]]) -> Iterator[tuple[Tile, Block]]:
        layout, blender = self.layout, Blender(self.layout)
        for tile in (tile for batch in batches for tile in batch):
            contribution, valid = tile.contribution, tile.wanted
            if contribution is None:
                reach = layout.map_window(tile.row, tile.column)
                shape = (len(self.card.classes), reach.height, reach.width)
                contribution = np.zeros(shape, np.float32)
            probabilities = blender.add(tile.row, tile.column, contribution)
            if self.resampled:
                # Beside a skipped tile, only part of a map pixel's weight has arrived.
                total = probabilities.sum(0)
                valid = valid & (total > 0)
                probabilities = probabilities / np.maximum(total, 1e-12)
            done = tile.row * layout.columns.count + tile.column + 1
            feedback.progress(done / (layout.rows.count * layout.columns.count))
            if valid.size:
                window = self.scene.stored_window(layout.finished_window(tile.row, tile.column))
                turn = self.scene.turned
                yield tile, Block(window, turn(probabilities), turn(valid))


def in_order(futures: Iterable[Pending[T]], ahead: int) -> Iterator[T]:
    """Results in the order of submission, with only `ahead` of them held at any time."""
    pending: deque[Pending[T]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
