"""Keep the finished rows of a large map in the cache, so that the same command resumes it."""

import os
import shutil
import time
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from tidewood import feedback
from tidewood.cache import cache_folder
from tidewood.inference.tiling import Tiler

# More than one Sentinel-2 tile. A smaller job takes under a minute to redo.
SMALLEST_JOURNALLED_PIXELS = 150_000_000
KEPT_DAYS = 7


class MapBlock(NamedTuple):
    window: Window
    classes: np.ndarray
    probabilities: np.ndarray | None


class Journal:
    """One zip of arrays for each finished row of tiles."""

    def __init__(self, tiler: Tiler, fingerprint: str, with_probabilities: bool) -> None:
        self.with_probabilities = with_probabilities
        self._folder = cache_folder() / "unfinished" / f"{fingerprint[:32]}-{with_probabilities:d}"
        self._active = tiler.grid.width * tiler.grid.height >= SMALLEST_JOURNALLED_PIXELS
        self.finished_rows = 0
        if self._active:
            self._forget_abandoned()
            while zipfile.is_zipfile(self._folder / f"{self.finished_rows}.zip"):
                self.finished_rows += 1
        if self.finished_rows:
            share = self.finished_rows / tiler.layout.rows.count
            feedback.info("Resuming an earlier run, which was {share:.0%} done.", share=share)

    def replay(self) -> Iterator[MapBlock]:
        for row in range(self.finished_rows):
            with np.load(self._folder / f"{row}.zip") as arrays:
                for index in range(len(arrays.files) // (2 + self.with_probabilities)):
                    yield MapBlock(
                        Window(*arrays[f"{index}.window"].tolist()),
                        arrays[f"{index}.classes"],
                        arrays.get(f"{index}.probabilities"),
                    )

    def record(self, blocks: Iterable[tuple[int, MapBlock]]) -> Iterator[MapBlock]:
        """Pass on the blocks of each row that has not been replayed, and keep them."""
        for row, group in groupby(blocks, key=lambda entry: entry[0]):
            if row >= self.finished_rows:
                in_row = (block for _, block in group)
                yield from self._record_row(row, in_row) if self._active else in_row

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _record_row(self, row: int, blocks: Iterable[MapBlock]) -> Iterator[MapBlock]:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for index, block in enumerate(blocks):
                arrays = block._asdict() | {"window": np.array(block.window.flatten())}
                for name, array in arrays.items():
                    if array is not None:
                        with archive.open(f"{index}.{name}.npy", "w") as member:
                            np.save(member, array)
                yield block
        # The same job, run twice at once, may have finished and removed the folder.
        with suppress(FileNotFoundError):
            os.replace(partial, self._folder / f"{row}.zip")

    def _forget_abandoned(self) -> None:
        for folder in self._folder.parent.glob("*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400:
                    shutil.rmtree(folder)
