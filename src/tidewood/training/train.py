"""From a recipe and labels to a model file and its report."""

import math
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.inference.card import ModelCard, range_text
from tidewood.language import translated
from tidewood.measure.pages import cautions
from tidewood.outputs import staged_outputs
from tidewood.training import mangrove_patches
from tidewood.training.cards import new_card, with_labels
from tidewood.training.checkpoints import Checkpoints, run_checkpoints
from tidewood.training.device import Device, choose_device
from tidewood.training.experiment import FINAL, Experiment, FoldResult
from tidewood.training.export import export_model
from tidewood.training.inputs import TrainingData
from tidewood.training.lessons import Course
from tidewood.training.loop import History, Trainer
from tidewood.training.models import Origin
from tidewood.training.preparation import prepared_cells
from tidewood.training.recipe import Recipe, convert
from tidewood.training.report import write_report
from tidewood.training.schedule import Length
from tidewood.training.scores import area_bias_range, worst_area_bias
from tidewood.training.splits import make_folds

CARD_PATCHES = 200
PREPARED, TRAINED = 0.05, 0.95


@dataclass
class Trained:
    model: nn.Module
    sample: Tensor
    card: ModelCard
    history: History
    checkpoints: Checkpoints
    folds: list[FoldResult] = field(default_factory=list)


def train(
    data: TrainingData,
    recipe: Recipe,
    output: Path,
    report: Path | None = None,
    device: str = "auto",
    threads: int | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """The recipe's `minutes` count from `started`, on the monotonic clock."""
    deadline = (started or time.monotonic()) + 60 * (recipe.minutes or math.inf)
    report = report or output.with_suffix(".html")
    if output.suffix.lower() != ".onnx" or report.suffix.lower() not in (".html", ".htm"):
        raise TidewoodError("Give the model the extension .onnx, and the report .html.")
    origin = Origin(recipe)
    inputs = [*data.files, origin.base.path if origin.base else None, recipe.teacher]
    with staged_outputs(inputs) as staging, cautions() as warnings:
        model_path, report_path = staging.path(output), staging.path(report)
        chosen = choose_device(device, threads)
        if recipe.mangrove_patches is None:
            trained = _on_labels(data, origin, chosen, output, deadline, model_path.parent)
        else:
            trained = _on_mangrove_patches(origin, chosen, output, deadline)
        feedback.info("Writing the model.")
        card = replace(trained.card, name=recipe.card.name or output.stem)
        card = export_model(trained.model, card, model_path, trained.sample, recipe.round_weights)
        _warn_of_scores(card)
        write_report(report_path, card, trained.folds, trained.history, warnings)
    trained.checkpoints.clear()
    feedback.progress(1)
    return {
        "summary": _summary(card, output, report),
        "outputs": {"model": str(output), "report": str(report)},
        "classes": card.classes,
        "iou": card.scores.get("iou"),
        "area_bias": worst_area_bias(card.scores, card.classes),
        "scores": card.scores,
        "device": chosen.description,
    }


def _on_labels(
    data: TrainingData, origin: Origin, device: Device, output: Path, deadline: float, folder: Path
) -> Trained:
    recipe = origin.recipe
    with prepared_cells(data, origin, folder, PREPARED) as cells:
        folds = make_folds(cells, recipe, data)
        checkpoints = run_checkpoints(output, origin, cells.identity(f.held_out for f in folds))
        experiment = Experiment(cells, origin, device, checkpoints)
        shares = [1.0] * len(folds) + [recipe.refit if recipe.validation == "blocks" else 1.0]
        seconds = math.inf
        if recipe.minutes:
            spared = experiment.seconds_to_spare(folds)
            # However slow the rest is, training gets a third of the time asked for.
            seconds = max(deadline - time.monotonic() - spared, 20 * recipe.minutes) / sum(shares)
        marks = [
            PREPARED + (TRAINED - PREPARED) * sum(shares[:done]) / sum(shares)
            for done in range(len(shares) + 1)
        ]
        results = []
        for number, fold in enumerate(folds):
            with feedback.stage(marks[number], marks[number + 1]):
                results.append(experiment.run_fold(fold, number, seconds))
        with feedback.stage(marks[-2], marks[-1]):
            model, history = experiment.run_final(results, seconds * shares[-1])
        card = new_card(origin, device, cells.bands, cells.units, cells.classes, history)
        card = with_labels(card, origin, cells, results)
        sample = experiment.course(cells.labelled).sample
    return Trained(model, sample, card, history, checkpoints, results)


def _on_mangrove_patches(origin: Origin, device: Device, output: Path, deadline: float) -> Trained:
    recipe = origin.recipe
    settings = convert(recipe.mangrove_patches or {}, mangrove_patches.MangrovePatchSettings)
    if not (settings.chips.is_dir() and settings.negatives.is_dir()):
        raise TidewoodError(
            "The folders {chips} and {negatives} are needed; correct [mangrove_patches].",
            chips=settings.chips,
            negatives=settings.negatives,
        )
    if not (recipe.steps or recipe.minutes):
        raise TidewoodError("Composed patches have no epochs; give steps or minutes.")
    bands, classes = mangrove_patches.BANDS, mangrove_patches.CLASSES
    course = Course(mangrove_patches.MangrovePatches(settings), bands, classes, recipe)
    model = origin.model(bands, classes, course.sample)
    if origin.base:
        # Deep layers see more ground and less padding in larger patches, which shifts their means.
        with torch.no_grad():
            update_bn([course.sample], model)
    length = Length(recipe.steps or math.inf, max(deadline - time.monotonic(), 1))
    checkpoints = run_checkpoints(output, origin)
    trainer = Trainer(model, course.lesson(FINAL, length, device), recipe, device)
    with feedback.stage(0, TRAINED):
        history = trainer.fit(checkpoints)
    model.class_offsets[1] += settings.area_offset
    card = new_card(origin, device, bands, "reflectance", classes, history)
    # Enough patches to show rare cover, such as open sea, which would else be refused as wrong.
    sample, _ = course.source.batch(np.random.default_rng(recipe.seed), CARD_PATCHES, recipe.patch)
    return Trained(model, torch.from_numpy(sample), card, history, checkpoints)


def _warn_of_scores(card: ModelCard) -> None:
    scores = card.scores
    if (scores.get("iou") or 0) < (scores.get("iou_before") or 0):
        feedback.warn(
            "On held-out labels, fine-tuning lowered IoU from {before} to {after}; check the "
            "labels, or keep the earlier model.",
            before=scores["iou_before"],
            after=scores["iou"],
        )
    card.warn_of_biased_areas()


def _summary(card: ModelCard, output: Path, report: Path) -> str:
    scores, classes = card.scores, ", ".join(card.classes[1:])
    lines = [translated("Trained {path} for {classes}.", path=output, classes=classes)]
    if scores.get("iou") is None:
        lines.append(translated("It has not been scored on held-out labels."))
    else:
        lines.append(translated("IoU on held-out labels: {iou:.3f}", iou=scores["iou"]))
    if scores.get("iou_before") is not None:
        lines.append(translated("IoU before fine-tuning: {iou:.3f}", iou=scores["iou_before"]))
    lines += [
        translated(
            "Area of {name} against held-out labels: {bias}", name=name, bias=range_text(*own)
        )
        for name in card.classes[1:]
        if scores and (own := area_bias_range(scores, name))
    ]
    return "\n".join([*lines, translated("Report: {path}", path=report)])
