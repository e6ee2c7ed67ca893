"""A study's file: its data, networks, reference recipe and strategies."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field, structs

from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource
from tidewood.training.inputs import EVERYWHERE, TrainingData
from tidewood.training.recipe import Recipe, Settings, build_recipe, convert, read_toml, relative_to

REFERENCE = "reference"
BANDS_AXIS = "bands"
PAPER_STRATEGIES: dict[str, dict[str, Settings]] = {
    "augmentation": {
        level: {"augmentation": level} for level in ("none", "advanced", "aggressive", "extreme")
    },
    "loss": {loss: {"loss": loss} for loss in ("bce", "focal-dice", "tversky")},
    "regularisation": {
        "dropout 0.5": {"dropout": 0.5},
        "class weights": {"class_weights": "balanced"},
    },
    "optimisation": {
        "plateau": {"schedule": "plateau"},
        "freeze and warm-up": {"freeze": 5 / 75, "warmup": 3 / 75},
    },
}
# Runs can be paired only if they share their pixels and folds.
SHARED_KEYS = {
    "base",
    "network",
    "bands",
    "units",
    "pixel_size",
    "validation",
    "folds",
    "block_size",
}

Paths = str | list[str]


class ImageryFields(Struct, frozen=True, forbid_unknown_fields=True):
    bands: dict[str, int] = field(default_factory=dict)
    sensor: str | None = None
    crs: str | None = None
    nodata: float | None = None
    scale: float | None = None
    offset: float | None = None


class StudyFile(Struct, frozen=True, forbid_unknown_fields=True):
    images: Paths
    labels: Paths
    heights: Paths = field(default_factory=list)
    class_field: str | None = None
    classes: str | None = None
    surveyed: str | None = None
    sites: str | None = None
    site_field: str | None = None
    imagery: ImageryFields = field(default_factory=ImageryFields)
    networks: Annotated[tuple[str, ...], Meta(min_length=1)] = (
        "unet",
        "deeplabv3plus",
        "segformer-b2",
    )
    reference: Settings = field(default_factory=dict)
    strategies: dict[str, dict[str, Settings]] | None = None
    band_ablation: bool = True


@dataclass(frozen=True)
class Arm:
    """One network under one strategy. It is trained once for each fold."""

    axis: str
    strategy: str
    recipe: Recipe


@dataclass(frozen=True)
class Design:
    data: TrainingData
    arms: list[Arm]  # Each network's reference comes before its other arms.
    band_ablation: bool


def read_design(path: Path) -> Design:
    given = convert(read_toml(path), StudyFile)
    strategies = PAPER_STRATEGIES if given.strategies is None else given.strategies
    _check_strategies(strategies)
    if "network" in given.reference:
        raise TidewoodError("List the networks as networks = [...], above [reference].")
    defaults = {"base": "spartina", "validation": "sites" if given.sites else "kfold"}

    def recipe(network: str, changes: Settings) -> Recipe:
        layers = (relative_to(path.parent, layer) for layer in (given.reference, changes))
        return build_recipe(defaults, *layers, {"network": network})

    axes: dict[str, dict[str, Settings]] = {REFERENCE: {REFERENCE: {}}, **strategies}
    arms = [
        Arm(axis, strategy, recipe(network, changes))
        for network in dict.fromkeys(name.lower() for name in given.networks)
        for axis, options in axes.items()
        for strategy, changes in options.items()
    ]
    for arm in arms:
        _check_recipe(arm.recipe)
    return Design(_data(given, path.parent), arms, given.band_ablation)


def _data(given: StudyFile, folder: Path) -> TrainingData:
    def located(paths: Paths) -> tuple[str, ...]:
        return tuple(str(folder / path) for path in ([paths] if isinstance(paths, str) else paths))

    surveyed = given.surveyed
    if surveyed and surveyed.casefold() != EVERYWHERE:
        surveyed = str(folder / surveyed)
    overrides = structs.asdict(given.imagery)
    return TrainingData(
        images=tuple(ImageSource(path, **overrides) for path in located(given.images)),
        labels=located(given.labels),
        heights=located(given.heights),
        class_field=given.class_field,
        classes=given.classes,
        surveyed=surveyed,
        sites=given.sites and str(folder / given.sites),
        site_field=given.site_field,
    )


def _check_strategies(strategies: dict[str, dict[str, Settings]]) -> None:
    for axis in strategies.keys() & {REFERENCE, BANDS_AXIS}:
        raise TidewoodError("{name} is reserved; give these strategies another name.", name=axis)
    for options in strategies.values():
        for strategy, changes in options.items():
            for key in changes.keys() & SHARED_KEYS:
                raise TidewoodError(
                    "The strategy {strategy} changes {key}, which all runs share; set it once, "
                    "under [reference] or as networks.",
                    strategy=strategy,
                    key=key,
                )


def _check_recipe(recipe: Recipe) -> None:
    if recipe.fine_tune or recipe.mangrove_patches is not None:
        raise TidewoodError(
            "A study trains new networks on labels; remove fine_tune and [mangrove_patches]."
        )
    if recipe.validation not in ("kfold", "sites"):
        raise TidewoodError("A study compares several folds; set validation to kfold or sites.")
