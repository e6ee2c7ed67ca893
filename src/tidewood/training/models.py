"""The torch model that a run starts from: a new one, or one read back from a Tidewood file."""

from collections.abc import Sequence
from typing import Any

import torch
from msgspec.structs import replace
from torch import Tensor

from tidewood.errors import TidewoodError
from tidewood.imagery.names import HEIGHT
from tidewood.inference.model import Model, open_model
from tidewood.training.export import read_weights
from tidewood.training.networks.height import FeaturesWithHeight
from tidewood.training.networks.pretrained import find_encoder_weights, load_encoder
from tidewood.training.networks.refinement import Features, Segmenter
from tidewood.training.networks.registry import architecture
from tidewood.training.recipe import Recipe, convert

LOCAL_TILE_SIZE = 256


class Origin:
    """Finds the starting weights at once, so that their absence stops a run before any work."""

    def __init__(self, recipe: Recipe) -> None:
        self.base = open_trainable(str(recipe.fine_tune)) if recipe.fine_tune else None
        self.recipe = recipe = _inherit(recipe, self.base) if self.base else recipe
        self.architecture = architecture(recipe.network)
        self.encoder_weights = None
        if (repository := self.architecture.repository) and not (self.base or recipe.from_scratch):
            self.encoder_weights = find_encoder_weights(repository, recipe.encoder_weights)
        # Attention and global pooling make the size of the tile part of what a network learns.
        natural = max(recipe.patch, LOCAL_TILE_SIZE * self.architecture.local)
        self.tile_size = recipe.card.tile_size or (
            self.base.card.tile_size if self.base else natural
        )
        overlap = self.base.card.overlap if self.base else max(self.tile_size // 128 * 16, 32)
        self.overlap = overlap if recipe.card.overlap is None else recipe.card.overlap
        if 2 * self.overlap > self.tile_size:
            raise TidewoodError("Tiles can overlap by half at most; lower card.overlap.")

    @property
    def network(self) -> dict[str, Any]:
        """What a card needs to hold for `build` to make the same model again."""
        recipe = self.recipe
        return {"name": recipe.network, "spectral": recipe.spectral, "refine": recipe.refine}

    def model(self, bands: Sequence[str], classes: Sequence[str], sample: Tensor) -> Segmenter:
        torch.manual_seed(self.recipe.seed)
        model = build(self.network, bands, len(classes))
        if self.base:
            _load(model, self.base, new_classes=len(classes) != len(self.base.card.classes))
        else:
            model.features.fit(sample)
        if self.encoder_weights:
            load_encoder(model.network, self.encoder_weights)
        return model


def build(network: dict[str, Any], bands: Sequence[str], classes: int) -> Segmenter:
    features = (FeaturesWithHeight if HEIGHT in bands else Features)(bands, network["spectral"])
    inner = architecture(network["name"]).build(features.count, classes)
    return Segmenter(features, inner, classes, network["refine"])


def open_trainable(name: str) -> Model:
    model = open_model(name)
    if not model.card.network.keys() >= {"name", "spectral", "refine"}:
        raise TidewoodError(
            "{path} is not a segmentation network; choose accurate, fast or a model from "
            "tidewood train.",
            path=model.path,
        )
    return model


def restore(stored: Model) -> Segmenter:
    model = build(stored.card.network, stored.card.bands, len(stored.card.classes))
    _load(model, stored, new_classes=False)
    return model.eval()


def _load(model: Segmenter, stored: Model, new_classes: bool) -> None:
    """Only layers whose shape follows the number of classes may start afresh."""
    weights = read_weights(stored)
    for name, own in model.state_dict().items():
        fits = name in weights and weights[name].shape == own.shape
        if fits:
            own.copy_(weights[name])
        elif own.is_floating_point() and not (new_classes and name in weights):
            raise TidewoodError(
                "The weights in {path} do not fit its network; copy the model again or retrain it.",
                path=stored.path,
            )


def _inherit(recipe: Recipe, base: Model) -> Recipe:
    card = base.card
    inherited = {
        "network": card.network["name"],
        "spectral": card.network["spectral"],
        "refine": card.network["refine"],
        "bands": card.bands,
        "units": card.units,
        "patch_size": recipe.patch_size or card.training.get("recipe", {}).get("patch_size"),
    }
    checked = convert(inherited, Recipe)
    return replace(recipe, **{key: getattr(checked, key) for key in inherited})
