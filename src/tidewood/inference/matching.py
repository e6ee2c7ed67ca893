"""What a model expects, and whether imagery meets it, by the checks that mapping makes."""

from typing import Any

from tidewood import feedback
from tidewood.imagery import ImageSource, open_scene
from tidewood.inference.card import ModelCard
from tidewood.inference.familiarity import check_familiar
from tidewood.inference.model import open_model
from tidewood.inference.pixel_size import network_grid
from tidewood.language import translated


def match_model(model: str, source: ImageSource | None) -> dict[str, Any]:
    card = open_model(model).card
    _say_what_is_expected(card)
    expected = {"bands": card.bands, "units": card.units, "classes": card.classes}
    if source is None:
        return {"summary": translated("Choose imagery to see how it matches."), **expected}
    with open_scene(source, card.bands, card.units, log=False) as scene:
        found = scene.description["bands"]
        feedback.info(
            "The imagery gives {bands}, in pixels of {size:.3g} m.",
            bands=", ".join(f"{name} = {band['label']}" for name, band in found.items()),
            size=max(scene.grid.ground_pixel_size()),
        )
        network_grid(scene.grid, card)  # It refuses a pixel size that the model cannot take.
        check_familiar(scene.sample(), card)
    return {"summary": translated("The bands match the model."), **expected, "found": found}


def _say_what_is_expected(card: ModelCard) -> None:
    units = {
        "reflectance": translated("surface reflectance"),
        "byte": translated("8-bit values"),
        "stored": translated("the units that it was trained on"),
    }
    feedback.info(
        "The model expects {bands} in {units}, and maps {classes}.",
        bands=", ".join(card.bands),
        units=units[card.units],
        classes=", ".join(card.classes[1:] if card.kind == "segmentation" else card.classes),
    )
    if card.valid_pixel_sizes:
        feedback.info(
            "It takes pixels of {finest:.3g} to {coarsest:.3g} m.",
            finest=min(card.valid_pixel_sizes),
            coarsest=max(card.valid_pixel_sizes),
        )
