"""Check the labels, then copy the labelled ground and its surroundings into cells."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from rasterio.windows import Window
from scipy.ndimage import maximum_filter

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import open_scene
from tidewood.inference.card import Units
from tidewood.inference.gaps import fill_tile
from tidewood.rasters import NOT_OBSERVED, OTHER
from tidewood.training.cells import CELL, CellFile, Cells
from tidewood.training.classes import (
    BACKGROUND,
    UNKNOWN,
    UNLABELLED,
    Vocabulary,
    name_classes,
    parse_classes,
)
from tidewood.training.inputs import LabelledImage, TrainingData, match_inputs
from tidewood.training.model_input import (
    bands_and_units,
    own_pixel_size,
    working_grid,
    working_pixel_size,
)
from tidewood.training.models import Origin

WINDOW = 8 * CELL
# Of the labelled pixels. Edges and scattered nodata take fewer.
NOTABLY_UNOBSERVED = 0.1
# Labels with no background are accepted only if they leave next to no ground out.
WALL_TO_WALL = 0.9


@contextmanager
def prepared_cells(
    data: TrainingData, origin: Origin, folder: Path, progress: float
) -> Iterator[Cells]:
    """The cells are kept in `folder`. Making them fills the progress bar up to `progress`."""
    recipe, base = origin.recipe, origin.base.card if origin.base else None
    vocabulary = Vocabulary()
    images = match_inputs(data, recipe.pixel_size, vocabulary)
    sizes = [own_pixel_size(image.grid) for image in images]
    pixel_size = working_pixel_size(sizes, recipe.pixel_size, base)
    bands, units = bands_and_units(images[0].source, recipe)
    surveys = [_Survey(image, working_grid(image.grid, pixel_size), data) for image in images]
    found: Counter[str] = Counter()
    with feedback.stage(0, progress / 3):
        for done, survey in enumerate(surveys, 1):
            survey.scan(found)
            feedback.progress(done / len(surveys))
    _check_overlap(surveys, found, data)
    classes, values = name_classes(
        vocabulary, parse_classes(data.classes), base.classes if base else ()
    )
    lookup = np.full(len(vocabulary.texts) + UNKNOWN + 1, NOT_OBSERVED, np.uint8)
    lookup[list(values)] = list(values.values())
    # The system deletes this file even if the process is killed.
    with tempfile.TemporaryFile(dir=folder) as file:
        writer = _Writer(file, bands, units, lookup, len(classes))
        marks = np.linspace(progress / 3, progress, len(surveys) + 1).tolist()
        for index, survey in enumerate(surveys):
            with feedback.stage(marks[index], marks[index + 1]):
                writer.copy(index, survey, max(recipe.patch, origin.tile_size))
        counts = np.array(writer.counts).reshape(-1, len(classes))
        pixels = sum(survey.grid.width * survey.grid.height for survey in surveys)
        exhaustive = bool(data.surveyed) or counts.sum() >= WALL_TO_WALL * pixels
        _check_classes(classes, counts.sum(axis=0), exhaustive)
        _warn_of_unobserved(1 - writer.observed / max(sum(survey.drawn for survey in surveys), 1))
        yield Cells(
            writer.file,
            bands,
            units,
            classes,
            pixel_size,
            [survey.grid for survey in surveys],
            [image.located for image in images],
            [Path(image.source.path).name for image in images],
            counts,
            min(sizes),
        )


@dataclass
class _Survey:
    """One image's labels on the grid that training works on."""

    image: LabelledImage
    grid: Grid
    data: TrainingData

    def __post_init__(self) -> None:
        shape = math.ceil(self.grid.height / CELL), math.ceil(self.grid.width / CELL)
        self.labelled = np.zeros(shape, bool)
        self.drawn = 0  # Pixels with a label of their own.

    def read(self, window: Window, found: Counter[str]) -> tuple[np.ndarray, np.ndarray]:
        """Label codes, and where the ground is surveyed but bare of labels."""
        grid = self.grid.crop(window)
        codes = np.zeros((grid.height, grid.width), np.uint16)
        for path, labels in self.image.labels.items():
            own = labels.read(grid)
            found[path] += int(np.count_nonzero(own))
            np.copyto(codes, own, where=own != UNLABELLED)
        surveyed = np.array(self.data.surveyed_everywhere)
        if self.image.surveyed:
            surveyed = self.image.surveyed.read(grid) != UNLABELLED
            found[str(self.data.surveyed)] += int(np.count_nonzero(surveyed))
        return codes, surveyed & (codes == UNLABELLED)

    def scan(self, found: Counter[str]) -> None:
        for window in self.grid.windows(WINDOW):
            codes, background = self.read(window, found)
            self.drawn += int(np.count_nonzero(codes > UNKNOWN))
            if (known := (codes > UNKNOWN) | background).any():
                for cell, pixels in _cells(window):
                    self.labelled[cell] = known[pixels].any()


class _Writer:
    def __init__(
        self, file: IO[bytes], bands: list[str], units: Units, lookup: np.ndarray, classes: int
    ) -> None:
        self.file = CellFile(file, bands)
        self.counts: list[np.ndarray] = []
        self.observed = 0  # Pixels with a label of their own, and imagery under it.
        self._bands, self._units, self._lookup, self._classes = bands, units, lookup, classes

    def copy(self, index: int, survey: _Survey, context: int) -> None:
        wanted = maximum_filter(survey.labelled, 2 * math.ceil(context / CELL) + 1)
        windows = [
            window
            for window in survey.grid.windows(WINDOW)
            if any(wanted[cell] for cell, _ in _cells(window))
        ]
        with open_scene(survey.image.source, self._bands, self._units) as scene:
            for done, window in enumerate(windows, 1):
                bands, valid = scene.read(window, survey.grid)
                if valid.any():
                    codes, background = survey.read(window, Counter())
                    labels = np.where(background, OTHER, self._lookup[codes])
                    labels[~valid] = NOT_OBSERVED
                    self.observed += int(np.count_nonzero(valid & (codes > UNKNOWN)))
                    fill_tile(bands, bands, valid, mirror=True)
                    for cell, pixels in _cells(window):
                        if wanted[cell]:
                            self._append((index, *cell), bands[:, *pixels], labels[pixels])
                feedback.progress(done / len(windows))

    def _append(self, place: tuple[int, int, int], bands: np.ndarray, labels: np.ndarray) -> None:
        self.file.append(place, bands, labels)
        self.counts.append(np.bincount(labels[labels != NOT_OBSERVED], minlength=self._classes))


def _cells(window: Window) -> Iterator[tuple[tuple[int, int], tuple[slice, slice]]]:
    for top in range(0, window.height, CELL):
        for left in range(0, window.width, CELL):
            cell = (window.row_off + top) // CELL, (window.col_off + left) // CELL
            yield cell, (slice(top, top + CELL), slice(left, left + CELL))


def _check_overlap(surveys: list[_Survey], found: Counter[str], data: TrainingData) -> None:
    # A picture's own mask may well be empty; a layer that misses every image is a mistake.
    for path in (*data.labels, str(data.surveyed)):
        if path in found and not found[path]:
            raise TidewoodError(
                "Nothing in {path} falls on the imagery; check that both show the same place and "
                "have the right CRS.",
                path=path,
            )
    if bare := [survey for survey in surveys if not survey.labelled.any()]:
        feedback.warn(
            "No label falls on {count} of the images, such as {name}, so they are not used.",
            count=len(bare),
            name=Path(bare[0].image.source.path).name,
        )


def _warn_of_unobserved(share: float) -> None:
    if share > NOTABLY_UNOBSERVED:
        feedback.warn(
            "{share:.0%} of the labelled ground is not used, because it is nodata or cloud in the "
            "imagery, or has no height.",
            share=share,
        )


def _check_classes(classes: list[str], pixels: np.ndarray, exhaustive: bool) -> None:
    for name, count in zip(classes[1:], pixels[1:], strict=True):
        if not count:
            raise TidewoodError(
                "The class {name} covers no observed pixel of the imagery; label it there, or "
                "list the classes to keep with --classes.",
                name=name,
            )
    if not pixels[OTHER] and not (exhaustive and len(classes) > 2):
        raise TidewoodError(
            "No ground is labelled as background, so the model would find {classes} everywhere; "
            "give the fully surveyed area (--surveyed), add labels called {background}, or list "
            "only the classes to map (--classes).",
            classes=", ".join(classes[1:]),
            background=BACKGROUND,
        )
    feedback.info(
        "Labelled pixels: {counts}.",
        counts=", ".join(f"{name} {n:,}" for name, n in zip(classes, pixels, strict=True)),
    )
