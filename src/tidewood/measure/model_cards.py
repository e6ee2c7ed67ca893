"""The cards of the models that made the maps, as parts of a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tidewood.measure import pages
from tidewood.measure.layout import PERCENT
from tidewood.measure.maps import Map

MAIN_SCORES = {
    "validation": ("Scored on", ""),
    "iou": ("IoU", ".3f"),
    "miou": ("Mean IoU", ".3f"),
    "mean_iou": ("Mean IoU", ".3f"),
    "accuracy": ("Pixel accuracy", PERCENT),
    "area_bias": ("Area bias", "+.1%"),
}
# These would fill pages, and stay in the model that the checksum names.
BULKY = ("recipe", "folds", "confusion")


def model_blocks(maps: Sequence[Map]) -> Iterator[pages.Block]:
    models = {model["sha256"]: model for each in maps if (model := each.provenance.get("model"))}
    if unknown := [each.name for each in maps if "model" not in each.provenance]:
        yield pages.Paragraph(f"No model is recorded in {', '.join(unknown)}.")
    for digest, model in models.items():
        card = model["card"]
        used = [m.name for m in maps if m.provenance.get("model", {}).get("sha256") == digest]
        scores = card["scores"]
        trained, valid = (
            " to ".join(f"{size:.3g}" for size in card[f"{kind}_pixel_sizes"])
            for kind in ("trained", "valid")
        )
        facts = {
            "Name": card["name"],
            "Made": used,
            "SHA-256": digest,
            "Classes": card["classes"],
            "Bands": f"{', '.join(card['bands'])} ({card['units']})",
            "Pixel size": valid and f"trained for {trained} m, valid for {valid} m",
            **{
                label: pages.shown(scores[key], specification)
                for key, (label, specification) in MAIN_SCORES.items()
                if key in scores
            },
            "Other scores": _in_line({k: v for k, v in scores.items() if k not in MAIN_SCORES}),
            "Training": _in_line(card["training"]),
        }
        yield pages.Facts({label: fact for label, fact in facts.items() if fact})
        if scores:
            yield pages.Paragraph("These scores come with the model. They are not this map's.")
        for title, lines in (("Known limits", card["limits"]), ("Credits", card["credits"])):
            if lines:
                yield pages.Bullets(lines, title)


def _in_line(entries: Mapping[str, Any]) -> str:
    def written(value: object) -> str:
        if isinstance(value, Mapping):
            return f"({_in_line(value)})"
        return ", ".join(map(written, value)) if isinstance(value, list) else pages.shown(value)

    kept = {key: value for key, value in entries.items() if key not in BULKY and value is not None}
    return "; ".join(f"{key.replace('_', ' ')}: {written(value)}" for key, value in kept.items())
