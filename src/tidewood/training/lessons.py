"""From a source of patches and a recipe to what the training loop takes."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from tidewood.errors import TidewoodError
from tidewood.imagery.names import HEIGHT
from tidewood.training.augmentation import augment, choose_changes
from tidewood.training.device import Device
from tidewood.training.loop import Batch, Lesson
from tidewood.training.losses import one_hot
from tidewood.training.models import open_trainable, restore
from tidewood.training.recipe import Recipe
from tidewood.training.schedule import Length

SAMPLE_PIXELS = 1 << 20
# Past this, a few stray pixels of a rare class would steer the whole run.
LARGEST_WEIGHT_RATIO = 20


class PatchSource(Protocol):
    def batch(
        self, rng: np.random.Generator, count: int, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Float32 bands in physical units, and uint8 classes with 255 for unlabelled."""


class Course:
    """The patches of one run."""

    def __init__(
        self, source: PatchSource, bands: Sequence[str], classes: Sequence[str], recipe: Recipe
    ) -> None:
        recipe.check_classes(classes)
        self.source, self.bands, self.classes, self.recipe = source, bands, classes, recipe
        count = max(SAMPLE_PIXELS // recipe.patch**2, 4)
        sample, labels = source.batch(np.random.default_rng(recipe.seed), count, recipe.patch)
        self.sample = torch.from_numpy(sample)
        self._pixels = np.bincount(labels.ravel(), minlength=len(classes))[: len(classes)]

    def batch(self, rng: np.random.Generator, progress: float = 0) -> Batch:
        recipe = self.recipe
        bands, labels = map(torch.from_numpy, self.source.batch(rng, recipe.batch, recipe.patch))
        targets = one_hot(labels, len(self.classes))
        colour_bands = len(self.bands) - (HEIGHT in self.bands)
        changes = choose_changes(recipe.augmentation, recipe.haze, progress > 1 - recipe.upright)
        augment(bands, targets, changes, colour_bands, rng)
        return bands, targets

    def lesson(
        self,
        name: str,
        length: Length,
        device: Device,
        watch: Callable[[nn.Module], float] | None = None,
    ) -> Lesson:
        teacher = device.place(self._teacher()) if self.recipe.teacher else None
        return Lesson(name, self.batch, self._class_weights(), length, watch, teacher)

    def _class_weights(self) -> Tensor:
        given = self.recipe.class_weights
        if given is None and self.recipe.loss != "weighted-ce-dice":
            return torch.ones(len(self.classes))
        if not isinstance(given, tuple):
            ratios = self._pixels.max().clip(1) / self._pixels.clip(1)
            return torch.tensor(ratios.clip(1, LARGEST_WEIGHT_RATIO)).float()
        return torch.tensor(given)

    def _teacher(self) -> nn.Module:
        teacher = open_trainable(str(self.recipe.teacher))
        if (teacher.card.bands, teacher.card.classes) != (list(self.bands), list(self.classes)):
            raise TidewoodError(
                "The teacher {path} has other bands or classes than this run; choose another.",
                path=teacher.path,
            )
        return restore(teacher)
