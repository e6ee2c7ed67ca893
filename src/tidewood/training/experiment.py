"""One recipe on prepared cells: a scored run for each fold, and the run that makes the model."""

import math
import time
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import nn

from tidewood import feedback
from tidewood.measure.scores import score
from tidewood.rasters import NOT_OBSERVED
from tidewood.training.augmentation import OVERSAMPLING
from tidewood.training.cells import Cells
from tidewood.training.checkpoints import Checkpoints
from tidewood.training.device import Device
from tidewood.training.evaluation import Evaluator
from tidewood.training.lessons import Course
from tidewood.training.loop import History, Trainer
from tidewood.training.models import Origin
from tidewood.training.networks.refinement import Segmenter
from tidewood.training.patches import CellPatches
from tidewood.training.recipe import Recipe
from tidewood.training.schedule import Length
from tidewood.training.splits import Fold, watched_fold

# Pixels predicted for a point of a learning curve, for one that steers the run, and for areas.
CURVE_PIXELS = 1 << 18
STEERING_PIXELS = 1 << 22
AREA_PIXELS = 1 << 22
# Exporting and calibrating take about as long as predicting this many pixels.
EXPORT_PIXELS = 1 << 22
# Tracing the network, describing its pixels and drawing the report.
WRITING_SECONDS = 8
EXAMPLES = 4
FINAL = "final"

# What a fold leaves behind, in types that a checkpoint can hold: "name", "confusion", "before"
# (the confusion of the model to fine-tune), "history", "examples" and perhaps "weights".
FoldResult = dict[str, Any]


class Experiment:
    def __init__(
        self, cells: Cells, origin: Origin, device: Device, checkpoints: Checkpoints
    ) -> None:
        self.cells, self.origin, self.device, self.checkpoints = cells, origin, device, checkpoints
        self.recipe = origin.recipe
        self.recipe.check_classes(cells.classes)
        self.evaluator = Evaluator(cells, device, origin.tile_size, origin.overlap)

    def course(self, training: np.ndarray) -> Course:
        oversample = self.recipe.oversample or self.recipe.augmentation in OVERSAMPLING
        patches = CellPatches(self.cells, training, oversample)
        return Course(patches, self.cells.bands, self.cells.classes, self.recipe)

    def length(self, training: np.ndarray, seconds: float = math.inf) -> Length:
        """An epoch's patches cover as much ground as the labelled cells do."""
        recipe = self.recipe
        if recipe.steps or recipe.minutes:
            return Length(recipe.steps or math.inf, seconds)
        patches = self.cells.area(training) / recipe.patch**2
        return Length(recipe.epochs * math.ceil(patches / recipe.batch))

    def seconds_to_spare(self, folds: list[Fold]) -> float:
        """What scoring and exporting will take, judged from one prediction."""
        everything, base = self.cells.labelled, self.origin.base
        started = time.monotonic()
        model = self.device.place(self._new_model(self.course(everything)))
        building = (time.monotonic() - started) * (len(folds) + 1)
        for _ in range(2):  # The first pass also prepares the kernels.
            started = time.monotonic()
            tiles = len(list(self.evaluator.predict(model, everything, CURVE_PIXELS)))
        per_pixel = (time.monotonic() - started) / (tiles * self.origin.tile_size**2)
        pixels = sum(self.evaluator.cost(fold.held_out) for fold in folds) * (2 if base else 1)
        if self.recipe.match_area:
            pixels += (len(folds) + 1) * min(self.evaluator.cost(everything), AREA_PIXELS)
        return building + per_pixel * (pixels + EXPORT_PIXELS) + WRITING_SECONDS

    def run_fold(
        self, fold: Fold, number: int, seconds: float = math.inf, examples: bool = True
    ) -> FoldResult:
        name = f"fold{number}"
        if result := self.checkpoints.load(f"{name}-result"):
            feedback.info("Resuming after {fold}, which is done.", fold=fold.name)
            return result
        feedback.info("Training without {fold}.", fold=fold.name)
        result = {"name": fold.name}
        model = self._new_model(self.course(fold.training))
        if self.origin.base and self.origin.base.card.classes == self.cells.classes:
            before = self.evaluator.confusion(self.device.place(model), fold.held_out)
            result["before"] = before.tolist()
        length = self.length(fold.training, seconds)
        history = self._fit(model, name, self.recipe, fold.training, length, fold.held_out)
        result["history"] = asdict(history)
        result["confusion"] = self.evaluator.confusion(model, fold.held_out).tolist()
        result["examples"] = self._examples(model, fold.held_out) if examples else []
        if self.recipe.validation == "blocks":
            result["weights"] = model.state_dict()
        self.checkpoints.save(f"{name}-result", result)
        self.checkpoints.forget(name)
        return result

    def run_final(self, results: list[FoldResult], seconds: float) -> tuple[Segmenter, History]:
        """On all the labels. After one held-out fold it goes on from that fold's weights."""
        recipe, everything = self.recipe, self.cells.labelled
        model = self._new_model(self.course(everything))
        length = self.length(everything, seconds)
        if results and recipe.patience:
            kept = np.mean([result["history"]["best_step"] for result in results])
            length = Length(max(round(kept), 1), seconds)
        if results:
            # Nothing is left to watch, so the folds have decided how long to train.
            schedule = "cosine" if recipe.schedule == "plateau" else recipe.schedule
            recipe = replace(recipe, patience=0, schedule=schedule)
        if recipe.validation == "blocks":
            model.load_state_dict(results[0].pop("weights"))
            if not recipe.refit:
                return model, History()
            length = Length(length.steps * recipe.refit, seconds)
            # A short last stretch at the full rate would undo more than it could mend.
            rate = recipe.learning_rate * min(recipe.refit, 1)
            epochs = math.ceil(recipe.epochs * min(recipe.refit, 1))
            recipe = replace(recipe, learning_rate=rate, freeze=0, epochs=epochs)
        feedback.info("Training on all the labels.")
        return model, self._fit(model, FINAL, recipe, everything, length, None)

    def _new_model(self, course: Course) -> Segmenter:
        return self.origin.model(self.cells.bands, self.cells.classes, course.sample)

    def _fit(
        self,
        model: Segmenter,
        name: str,
        recipe: Recipe,
        training: np.ndarray,
        length: Length,
        held_out: np.ndarray | None,
    ) -> History:
        watch = None if held_out is None else partial(self._iou, held_out, CURVE_PIXELS)
        if recipe.patience or recipe.schedule == "plateau":
            inner = watched_fold(self.cells, training, recipe)
            training, watch = inner.training, partial(self._iou, inner.held_out, STEERING_PIXELS)
        lesson = self.course(training).lesson(name, length, self.device, watch)
        history = Trainer(model, lesson, recipe, self.device).fit(self.checkpoints)
        if recipe.match_area:
            offsets = torch.from_numpy(self.evaluator.area_offsets(model, training, AREA_PIXELS))
            model.class_offsets += offsets.to(self.device.kind).view_as(model.class_offsets)
        return history

    def _iou(self, chosen: np.ndarray, most_pixels: int, model: nn.Module) -> float:
        iou = score(self.evaluator.confusion(model, chosen, most_pixels)).foreground_mean_iou
        return 0.0 if math.isnan(iou) else iou

    def _examples(self, model: nn.Module, held_out: np.ndarray) -> list[dict[str, torch.Tensor]]:
        """Chosen by their labels alone, never by how well they came out."""
        tiles = self.evaluator.predict(model, held_out, 3 * EXAMPLES * self.origin.tile_size**2)
        ranked = sorted(tiles, key=lambda tile: -np.sum((tile.labels % NOT_OBSERVED) > 0))
        return [
            {
                "bands": torch.tensor(tile.bands),
                "labels": torch.tensor(tile.labels),
                "classes": torch.tensor(tile.logits.argmax(0), dtype=torch.uint8),
            }
            for tile in ranked[:EXAMPLES]
        ]
