"""Predict on chosen cells in the model's own tiles, to score it or to balance its areas."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from tidewood.measure.scores import confusion_matrix
from tidewood.rasters import NOT_OBSERVED
from tidewood.training.cells import CELL, Cells
from tidewood.training.device import Device

PIXELS_PER_BATCH = 1 << 18
BALANCING_ROUNDS = 10
AREA_TOLERANCE = 0.001
# Logits. A model that needs more than this is too poor for its area to be put right.
LARGEST_OFFSET = 3.0


@dataclass(frozen=True)
class Prediction:
    bands: np.ndarray
    labels: np.ndarray
    logits: np.ndarray


@dataclass(frozen=True)
class Evaluator:
    cells: Cells
    device: Device
    tile_size: int
    overlap: int

    def predict(
        self, model: nn.Module, chosen: np.ndarray, most_pixels: float = np.inf
    ) -> Iterator[Prediction]:
        """The middle of each tile over the chosen cells, or of a fixed random sample of them."""
        margin, step = self.overlap // 2, self.tile_size - self.overlap
        corners = self._corners(chosen, step)
        corners = corners[np.random.default_rng(0).permutation(len(corners))]
        corners = corners[: int(min(len(corners), max(most_pixels / self.tile_size**2, 2)))]
        count = max(PIXELS_PER_BATCH // self.tile_size**2, 1)
        for start in range(0, len(corners), count):
            places = corners[start : start + count]
            tiles = [
                self.cells.read(image, top - margin, left - margin, self.tile_size, chosen)
                for image, top, left in places
            ]
            with torch.no_grad():
                batch = torch.from_numpy(np.stack([bands for bands, _ in tiles]))
                logits = self.device.logits(model.eval(), batch).cpu().numpy()
            for (image, top, left), (bands, labels), own in zip(places, tiles, logits, strict=True):
                grid = self.cells.grids[image]
                rows, columns = min(step, grid.height - top), min(step, grid.width - left)
                middle = np.s_[..., margin : margin + rows, margin : margin + columns]
                yield Prediction(bands[middle], labels[middle], own[middle])

    def cost(self, chosen: np.ndarray) -> int:
        """How many pixels go through the network to predict the chosen cells."""
        return len(self._corners(chosen, self.tile_size - self.overlap)) * self.tile_size**2

    def confusion(
        self, model: nn.Module, chosen: np.ndarray, most_pixels: float = np.inf
    ) -> np.ndarray:
        classes = len(self.cells.classes)
        matrix = np.zeros((classes, classes))
        for tile in self.predict(model, chosen, most_pixels):
            matrix += confusion_matrix(tile.logits.argmax(0), tile.labels, classes)
        return matrix

    def area_offsets(self, model: nn.Module, chosen: np.ndarray, most_pixels: float) -> np.ndarray:
        """What to add to each class's logits so that it is mapped as often as it is labelled."""
        logits, labels = [], []
        for tile in self.predict(model, chosen, most_pixels):
            known = tile.labels != NOT_OBSERVED
            # An odd stride does not keep to the same columns.
            logits.append(tile.logits[:, known][:, ::3].copy())
            labels.append(tile.labels[known][::3].copy())
        return balance(np.concatenate(logits, axis=1), np.concatenate(labels))

    def _corners(self, chosen: np.ndarray, step: int) -> np.ndarray:
        corners = {
            (image, top, left)
            for image, row, column in self.cells.places[chosen].tolist()
            for top in _starts(row, step, self.cells.grids[image].height)
            for left in _starts(column, step, self.cells.grids[image].width)
        }
        return np.array(sorted(corners))


def balance(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The smallest offsets that will do. Labels drawn only on pure ground are matched by a wide
    range of them, across which the area of the mixed ground that nobody labelled varies widely.
    """
    shares = np.bincount(labels, minlength=len(logits)) / max(len(labels), 1)
    offsets = np.zeros(len(logits), np.float32)
    for _ in range(BALANCING_ROUNDS if len(logits) > 2 else 1):
        for value in np.flatnonzero(shares[1:]) + 1:
            rivals = np.delete(logits + offsets[:, None], value, axis=0).max(axis=0)
            slack = shares[value] * AREA_TOLERANCE + 1 / len(labels)
            near = np.clip([shares[value] - slack, shares[value] + slack], 0, 1)
            least, most = np.quantile(rivals - logits[value], near)
            offsets[value] = np.clip(np.clip(0, least, most), -LARGEST_OFFSET, LARGEST_OFFSET)
    return offsets


def _starts(cell: int, step: int, side: int) -> range:
    return range(cell * CELL // step * step, min((cell + 1) * CELL, side), step)
