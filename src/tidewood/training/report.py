"""The page that comes with a trained model: scores, learning curves and example predictions."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from tidewood.inference.card import ModelCard
from tidewood.measure.pages import (
    Block,
    Bullets,
    Facts,
    Heading,
    KeyFigures,
    Paragraph,
    Picture,
    plotting,
    shown,
    write_page,
)
from tidewood.measure.tables import Table
from tidewood.rasters import NOT_OBSERVED, legend
from tidewood.training.experiment import FoldResult
from tidewood.training.loop import History
from tidewood.training.scores import worst_area_bias

MOST_EXAMPLES = 5
MOST_NAMED_IMAGES = 20
COMPOSITES = (("nir", "red", "green"), ("red", "green", "blue"))
MEANINGS = {
    "blocks": "Scores come from blocks of ground that were held out of training. They lie near "
    "the training labels, so expect lower scores at a new site or on another date.",
    "kfold": "Each fold of blocks was scored by a model trained without it. The folds lie near "
    "each other, so expect lower scores at a new site or on another date.",
    "sites": "Each site was scored by a model trained on the other sites only. This is the best "
    "guide to a new site.",
}
COLUMNS = {
    "iou": "IoU",
    "mean_iou": "mIoU with background",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "accuracy": "Accuracy",
    "area_bias": "Area bias",
}
FORMATS = dict.fromkeys(COLUMNS.values(), ".3f") | {"Area bias": "+.1%"}


def write_report(
    path: Path, card: ModelCard, folds: list[FoldResult], final: History, warnings: list[Paragraph]
) -> None:
    unscored = Paragraph("No labels were held out, so this model's accuracy is unknown.", True)
    blocks = [*warnings, *(_scores(card, bool(final.steps)) if folds else [unscored])]
    blocks.append(Heading("Learning curves"))
    blocks.append(_curves([*folds, {"name": "all labels", "history": asdict(final)}]))
    if folds:
        blocks += [Heading("Held-out examples"), _examples(card, folds)]
    facts = {
        "Network": card.network["name"],
        "Bands": f"{', '.join(card.bands)} ({card.units})",
        "Pixel sizes accepted (m)": " to ".join(f"{size:g}" for size in card.valid_pixel_sizes),
        **{key.replace("_", " ").capitalize(): value for key, value in card.training.items()},
    }
    settings = recipe_text(facts.pop("Recipe"))
    if len(images := facts.get("Images", ())) > MOST_NAMED_IMAGES:
        facts["Images"] = f"{len(images):,}, from {images[0]} to {images[-1]}"
    blocks += [Heading("Model"), Facts({**facts, "Recipe": settings})]
    for title, items in (("Limits", card.limits), ("Credits", card.credits)):
        if items:
            blocks += [Heading(title), Bullets(items)]
    write_page(path, f"Training report: {card.name}", blocks)


def recipe_text(settings: dict[str, Any]) -> str:
    """As in a recipe's file, without the keys that are unset or switched off."""
    return ", ".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in settings.items()
        if value is not False and value not in (None, (), [])
    )


def _scores(card: ModelCard, refitted: bool) -> Iterator[Block]:
    scores = card.scores
    figures = [
        (shown(scores["iou"], ".3f"), "held-out IoU, background aside"),
        (shown(scores["mean_iou"], ".3f"), "mIoU with background"),
        (shown(scores["accuracy"], ".1%"), "pixel accuracy"),
        (shown(worst_area_bias(scores, card.classes), "+.1%"), "worst error in a class's area"),
    ]
    if "iou_before" in scores:
        figures.insert(1, (shown(scores["iou_before"], ".3f"), "IoU before fine-tuning"))
    yield KeyFigures(figures)
    yield Paragraph(MEANINGS[scores["validation"]])
    if refitted:
        yield Paragraph(
            "The saved model was then trained on all the labels, so these scores describe its "
            "recipe. For the accuracy of one map, draw a validation sample and assess it."
        )
    yield Heading("Scores")
    by_class = [{"Class": name, **_titled(own)} for name, own in scores["classes"].items()]
    yield Table.of(by_class, "By class, over all held-out pixels", FORMATS)
    if len(scores["folds"]) > 1:
        yield _by_fold(scores["folds"], card.classes[1:])
    yield Table(
        ["Mapped as", *card.classes],
        [[name, *row] for name, row in zip(card.classes, scores["confusion"], strict=True)],
        "Confusion matrix: pixels, with labels in columns",
        dict.fromkeys(card.classes, ","),
    )


def _by_fold(folds: list[dict[str, Any]], classes: list[str]) -> Table:
    overall = ("iou", "mean_iou", "accuracy")
    biases = {f"Area bias of {name}": name for name in classes}
    rows = [
        {"Held out": fold["name"]}
        | {COLUMNS[key]: fold[key] for key in overall}
        | {title: fold["classes"][name]["area_bias"] for title, name in biases.items()}
        for fold in folds
    ]
    formats = FORMATS | dict.fromkeys(biases, FORMATS["Area bias"])
    return Table.of(rows, "By fold; the IoU at the top is the mean of these", formats)


def _titled(scores: dict[str, Any]) -> dict[str, Any]:
    return {title: scores[key] for key, title in COLUMNS.items() if key in scores}


def _curves(runs: list[dict[str, Any]]) -> Picture:
    with plotting(2.8) as figure:
        losses, ious = figure.subplots(1, 2)
        for run in runs:
            if curve := run["history"]["curve"]:
                steps = [point["step"] for point in curve]
                losses.plot(steps, [point["loss"] for point in curve], ".-", label=run["name"])
                ious.plot(steps, np.array([point["iou"] for point in curve], float), ".-")
        losses.set(xlabel="Step", ylabel="Training loss")
        ious.set(xlabel="Step", ylabel="IoU", ylim=(0, 1), visible=len(runs) > 1)
        figure.legend(loc="outside right upper")
        return Picture.of(
            figure,
            "IoU here is on a few held-out tiles, so it shows the trend and not the score. Where "
            "it steers the run (early stopping, the plateau schedule), it is on blocks set aside "
            "from the training ground instead.",
        )


def _examples(card: ModelCard, folds: list[FoldResult]) -> Picture:
    from matplotlib.patches import Patch

    by_fold = [[(fold["name"], example) for example in fold["examples"]] for fold in folds]
    examples = [one for turn in zip_longest(*by_fold) for one in turn if one][:MOST_EXAMPLES]
    classes = legend(card.classes)
    palette = np.full((NOT_OBSERVED + 1, 3), 255, np.uint8)
    palette[: len(classes)] = [list(bytes.fromhex(entry.colour[1:])) for entry in classes]
    with plotting(5.2) as figure:
        panels = figure.subplots(3, len(examples), squeeze=False)
        for column, (name, example) in zip(panels.T, examples, strict=True):
            column[0].imshow(_composite(example["bands"].numpy(), card.bands))
            column[0].set_title(name)
            for panel, key in zip(column[1:], ("labels", "classes"), strict=True):
                panel.imshow(palette[example[key].numpy()], interpolation="nearest")
        for panel in panels.flat:
            panel.set(xticks=[], yticks=[], frame_on=False)
        for panel, title in zip(panels[:, 0], ("Imagery", "Labels", "Prediction"), strict=True):
            panel.set_ylabel(title)
        swatches = [Patch(color=entry.colour, label=entry.name) for entry in classes]
        figure.legend(handles=swatches, loc="outside lower center", ncols=min(len(classes), 6))
        caption = (
            "Chosen for their labels, not their results. White is unlabelled or training ground."
        )
        return Picture.of(figure, caption, photograph=True)


def _composite(values: np.ndarray, bands: list[str]) -> np.ndarray:
    names = next((three for three in COMPOSITES if set(three) <= set(bands)), (bands * 3)[:3])
    picture = values[[bands.index(name) for name in names]].transpose(1, 2, 0)
    low, high = np.percentile(picture, [1, 99], axis=(0, 1))
    return ((picture - low) / np.maximum(high - low, 1e-6)).clip(0, 1)
