"""What a trained model's card says of it."""

from collections.abc import Sequence
from dataclasses import replace

from tidewood import __version__
from tidewood.inference.card import ModelCard, Units, range_text
from tidewood.training.cells import Cells
from tidewood.training.device import Device
from tidewood.training.experiment import FoldResult
from tidewood.training.loop import History
from tidewood.training.model_input import card_pixel_sizes
from tidewood.training.models import Origin
from tidewood.training.scores import summarise


def new_card(
    origin: Origin,
    device: Device,
    bands: Sequence[str],
    units: Units,
    classes: Sequence[str],
    history: History,
) -> ModelCard:
    given, base = origin.recipe.card, origin.base
    training = {
        "recipe": origin.recipe.settings(),
        "steps": history.steps,
        "seconds": round(history.seconds),
        "device": device.description,
        "version": __version__,
    }
    credits, limits = list(given.credits), list(given.limits)
    if base:
        training["fine_tuned_from"] = {"name": base.card.name, "sha256": base.sha256}
        credits += base.card.credits
        limits += [f"Of {base.card.name}, before fine-tuning: {text}" for text in base.card.limits]
    if origin.encoder_weights:
        credits.append(f"Encoder pretrained on ImageNet: {origin.architecture.repository}")
        limits += filter(None, [origin.architecture.licence])
    trained = list(given.trained_pixel_sizes or given.valid_pixel_sizes or ())
    return ModelCard(
        name="",
        bands=list(bands),
        units=units,
        classes=list(classes),
        trained_pixel_sizes=trained,
        valid_pixel_sizes=list(given.valid_pixel_sizes or trained),
        tile_size=origin.tile_size,
        overlap=origin.overlap,
        network=origin.network,
        training=training,
        credits=credits,
        limits=limits,
    )


def with_labels(
    card: ModelCard, origin: Origin, cells: Cells, results: list[FoldResult]
) -> ModelCard:
    trained, valid = card_pixel_sizes(cells.pixel_size, cells.finest_pixel_size)
    pixels = dict(zip(cells.classes, cells.counts.sum(axis=0).tolist(), strict=True))
    training = {**card.training, "images": cells.names, "labelled_pixels": pixels}
    if origin.recipe.validation == "blocks":  # The saved model went on from this run.
        for key in ("steps", "seconds"):
            training[key] += round(results[0]["history"][key])
    scores = summarise(results, cells.classes, origin.recipe.validation)
    biases = [
        f"On ground held out of training, the area of {name} was off by {range_text(*extremes)}."
        for name, extremes in scores.get("biased_areas", {}).items()
    ]
    return replace(
        card,
        trained_pixel_sizes=card.trained_pixel_sizes or trained,
        valid_pixel_sizes=card.valid_pixel_sizes or valid,
        training=training,
        scores=scores,
        limits=biases + card.limits,
    )
