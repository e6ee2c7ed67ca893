"""Score mangrove models through the mapping path at default settings, beside simple baselines.

Usage: python -m benchmarks.models [--write] [MODEL ...]
--write stores the scores in each model's card. A model whose recipe left zones out is also
scored on those zones' chips.
"""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import rasterio
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import SHARED_DATA
from tidewood.imagery import ImageSource
from tidewood.inference.card import CARD_KEY
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.inference.mapping import Mapper
from tidewood.inference.model import SHIPPED, Model

BANDS = ("blue", "green", "red", "nir", "swir1")
EVALUATION = SHARED_DATA / "evaluation"
CHIPS = sorted((SHARED_DATA / "mangrove-chips" / "images").glob("*.tif"))
CHIP_METRES = 20
CALIBRATION_BINS = 15
FOREST_PIXELS_A_CHIP = 150

Scores = dict[str, float]


def read(path: Path) -> np.ndarray:
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path) as dataset,
    ):
        return np.asarray(dataset.read())


def mask_of(chip: Path) -> np.ndarray:
    return np.asarray(read(chip.parents[1] / "masks" / chip.name)[0] > 0)


def agreement(mapped: np.ndarray, labels: np.ndarray) -> Scores:
    mapped, labels = mapped[labels != 255] == 1, labels[labels != 255] == 1
    iou = (mapped & labels).sum() / (mapped | labels).sum()
    other = (~mapped & ~labels).sum() / (~mapped | ~labels).sum()
    return {"iou": iou, "miou": (iou + other) / 2, "area_bias": mapped.sum() / labels.sum() - 1}


def calibration_error(probability: np.ndarray, labels: np.ndarray) -> float:
    scored = (labels != 255) & np.isfinite(probability)
    bins = (probability[scored] * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, probability[scored] - labels[scored])).sum() / bins.size)


class Trial:
    def __init__(self, model: str, folder: Path, exact: bool = False) -> None:
        self.mapper = Mapper(MapSettings(model, exact=exact))
        self.outputs = MapOutputs(folder / "map.tif", folder / "probability.tif")
        self.image = folder / "image.tif"

    def map_file(self, path: Path) -> tuple[np.ndarray, float]:
        hectares = self.mapper.map(ImageSource(path), self.outputs)["hectares"]
        return read(self.outputs.classes)[0], hectares

    def map_pixels(self, pixels: np.ndarray, metres: float = 10) -> tuple[np.ndarray, float]:
        _, height, width = pixels.shape
        place = "EPSG:32717", Affine(metres, 0, 590_000, 0, -metres, 9_640_000)
        with rasterio.open(self.image, "w", "GTiff", width, height, 5, *place, "uint16", 0) as file:
            file.write(pixels[:5].round().astype(np.uint16))
            file.descriptions = BANDS
        return self.map_file(self.image)


def score(name: str, folder: Path) -> tuple[Model, dict[str, object]]:
    trial, image = Trial(name, folder), EVALUATION / "jambeli_2021.tif"
    pixels, labels = read(image), read(EVALUATION / "jambeli_2021_labels.tif")[0]
    mapped, hectares = trial.map_file(image)
    scores = agreement(mapped, labels)
    scores["calibration_error"] = calibration_error(read(folder / "probability.tif")[1], labels)
    exact, exact_hectares = Trial(name, folder, exact=True).map_file(image)
    scores["float_iou"] = agreement(exact, labels)["iou"]
    scores["area_against_float"] = hectares / exact_hectares - 1
    for gain in (0.85, 1.15):
        scores[f"area_change_at_gain_{gain}"] = trial.map_pixels(pixels * gain)[1] / hectares - 1
    for factor in (2, 3):
        height, width = (side // factor for side in labels.shape)
        whole = np.s_[..., : height * factor, : width * factor]
        blocks = pixels[whole].reshape(-1, height, factor, width, factor)
        averaged = blocks.mean((2, 4)) * blocks.all((2, 4))
        fine, coarse = trial.map_pixels(pixels[whole]), trial.map_pixels(averaged, 10 * factor)
        scores[f"area_change_at_{10 * factor}_m"] = coarse[1] / fine[1] - 1
    shifted, _ = trial.map_pixels(pixels[:, 203:, 141:])
    scores["changed_by_grid_shift"] = float((shifted != mapped[203:, 141:]).mean())
    forest, _ = trial.map_file(EVALUATION / "amazon_rainforest.tif")
    scores["rainforest_called_mangrove"] = float((forest == 1).sum() / (forest != 255).sum())
    model = trial.mapper.model
    patches = model.card.training.get("recipe", {}).get("mangrove_patches", {})
    left_out = tuple(patches.get("leave_out", ()))
    random_forest = fit_forest([chip for chip in CHIPS if not chip.name.startswith(left_out)])
    baselines = {
        "NDVI above 0.5": agreement(features(pixels)[..., 5] > 0.5, labels),
        "random forest": agreement(random_forest(pixels), labels),
    }
    result: dict[str, object] = {"validation": "Jambelí 2021", **scores, "baselines": baselines}
    if unseen := [chip for chip in CHIPS if chip.name.startswith(left_out)]:
        masks = np.stack([mask_of(chip) for chip in unseen])
        ours = np.stack([trial.map_pixels(read(chip), CHIP_METRES)[0] for chip in unseen])
        theirs = np.stack([random_forest(read(chip)) for chip in unseen])
        result["left_out_zones"] = {
            "model": agreement(ours, masks),
            "random forest": agreement(theirs, masks),
        }
    return model, json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))


def features(pixels: np.ndarray) -> np.ndarray:
    """The five bands, then NDVI and the water and moisture indices."""
    _, green, red, nir, swir = bands = pixels[:5].astype(np.float32).clip(min=1)
    indices = [(a - b) / (a + b) for a, b in ((nir, red), (green, swir), (nir, swir))]
    return np.stack([*bands, *indices], axis=-1)


def fit_forest(chips: list[Path]) -> Callable[[np.ndarray], np.ndarray]:
    rng, rows, labels = np.random.default_rng(0), [], []
    for chip in chips:
        mask = mask_of(chip).ravel()
        chosen = rng.choice(mask.size, FOREST_PIXELS_A_CHIP, replace=False)
        rows.append(features(read(chip)).reshape(mask.size, -1)[chosen])
        labels.append(mask[chosen])
    forest = RandomForestClassifier(50, min_samples_leaf=5, random_state=0)
    forest.fit(np.concatenate(rows), np.concatenate(labels))
    return lambda pixels: forest.predict(features(pixels).reshape(-1, 8)).reshape(pixels.shape[1:])


def write_scores(model: Model, scores: dict[str, object]) -> None:
    graph = onnx.load_from_string(model.content)
    entry = next(entry for entry in graph.metadata_props if entry.key == CARD_KEY)
    entry.value = replace(model.card, scores=scores).to_json()
    onnx.save(graph, model.path)


if __name__ == "__main__":
    for chosen in [word for word in sys.argv[1:] if word != "--write"] or SHIPPED:
        with tempfile.TemporaryDirectory() as scratch:
            scored, measured = score(chosen, Path(scratch))
        print(chosen, json.dumps(measured, indent=1, ensure_ascii=False))
        if "--write" in sys.argv:
            write_scores(scored, measured)
