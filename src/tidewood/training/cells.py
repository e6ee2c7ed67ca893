"""Labelled imagery on disk in small square cells, so that memory does not grow with its size."""

import hashlib
import itertools
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np

from tidewood.grid import Grid
from tidewood.inference.card import Units
from tidewood.rasters import NOT_OBSERVED

CELL = 64

Place = tuple[int, int, int]  # The image, and the cell's row and column in it.


class CellFile:
    def __init__(self, file: IO[bytes], bands: list[str]) -> None:
        self.bands = bands
        self.numbers: dict[Place, int] = {}
        self.digest = hashlib.sha256()
        self._file = file
        self._lock = threading.Lock()
        self._record = np.dtype(
            [("bands", "f4", (len(bands), CELL, CELL)), ("labels", "u1", (CELL,) * 2)]
        )

    def append(self, place: Place, bands: np.ndarray, labels: np.ndarray) -> None:
        self.numbers[place] = len(self.numbers)
        rows, columns = labels.shape
        record = np.zeros((), self._record)
        record["labels"] = NOT_OBSERVED
        record["bands"][:, :rows, :columns], record["labels"][:rows, :columns] = bands, labels
        self._file.write(record.tobytes())
        self.digest.update(repr(place).encode() + record.tobytes())

    def read(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        # Not a memory map, whose pages would count as the process's own.
        with self._lock:
            self._file.seek(number * self._record.itemsize)
            record = np.frombuffer(self._file.read(self._record.itemsize), self._record)[0]
        return record["bands"], record["labels"]


@dataclass
class Cells:
    """Arrays have a row for each stored cell. A selection of cells is a boolean array."""

    file: CellFile
    bands: list[str]
    units: Units
    classes: list[str]
    pixel_size: float
    grids: list[Grid]
    located: list[bool]
    names: list[str]
    counts: np.ndarray  # Labelled pixels by class.
    finest_pixel_size: float
    places: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.places = np.array(list(self.file.numbers))

    @property
    def labelled(self) -> np.ndarray:
        return self.counts.sum(axis=1) > 0

    def with_bands(self, bands: list[str]) -> "Cells":
        """The same ground and labels, seen in some of the bands."""
        return replace(self, bands=bands)

    def area(self, chosen: np.ndarray) -> int:
        return int(chosen.sum()) * CELL**2

    def identity(self, selections: Iterable[np.ndarray]) -> str:
        """Changes with any pixel, label or split, but not with the names or dates of files."""
        digest = self.file.digest.copy()
        for selection in selections:
            digest.update(selection.tobytes())
        return digest.hexdigest()

    def read(
        self, image: int, top: int, left: int, size: int, visible: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A square of bands, mirrored past the edge, with the labels of the `visible` cells."""
        grid = self.grids[image]
        rows = range(max(top, 0), min(top + size, grid.height))
        columns = range(max(left, 0), min(left + size, grid.width))
        planes = [self.file.bands.index(band) for band in self.bands]
        bands = np.zeros((len(planes), len(rows), len(columns)), np.float32)
        labels = np.full(bands.shape[1:], NOT_OBSERVED, np.uint8)
        for (row, down, cell_down), (column, across, cell_across) in itertools.product(
            _overlaps(rows), _overlaps(columns)
        ):
            if (number := self.file.numbers.get((image, row, column))) is not None:
                cell_bands, cell_labels = self.file.read(number)
                bands[:, down, across] = cell_bands[planes, cell_down, cell_across]
                if visible[number]:
                    labels[down, across] = cell_labels[cell_down, cell_across]
        if labels.shape == (size, size):
            return bands, labels
        margins = [
            (rows.start - top, top + size - rows.stop),
            (columns.start - left, left + size - columns.stop),
        ]
        return (
            np.pad(bands, [(0, 0), *margins], mode="symmetric"),
            np.pad(labels, margins, constant_values=NOT_OBSERVED),
        )


def _overlaps(pixels: range) -> Iterator[tuple[int, slice, slice]]:
    """Each cell along a run of pixels, with their overlap as a slice of the run and of the cell."""
    for cell in range(pixels.start // CELL, (pixels.stop - 1) // CELL + 1):
        start, stop = max(pixels.start, cell * CELL), min(pixels.stop, (cell + 1) * CELL)
        yield (
            cell,
            slice(start - pixels.start, stop - pixels.start),
            slice(start - cell * CELL, stop - cell * CELL),
        )
