"""Recipes: every setting of a training run, by name or from a TOML file."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from tidewood.errors import TidewoodError
from tidewood.inference.card import Units
from tidewood.inference.model import SHIPPED

Augmentation = Literal["none", "basic", "advanced", "aggressive", "extreme"]
AUGMENTATIONS: tuple[str, ...] = get_args(Augmentation)

Share = Annotated[float, Meta(ge=0, le=1)]
PartShare = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]
Side = Annotated[int, Meta(ge=64, le=2048, multiple_of=32)]

DEFAULT_PATCH_SIZE = 128
DEFAULT_BATCH_PIXELS = 8 * DEFAULT_PATCH_SIZE**2

Settings = dict[str, Any]
T = TypeVar("T")


class CardFields(Struct, frozen=True, forbid_unknown_fields=True):
    """What the model's card says; each is worked out from the run when it is left out."""

    name: str | None = None
    tile_size: Side | None = None
    overlap: Annotated[int, Meta(ge=0)] | None = None
    trained_pixel_sizes: tuple[Positive, Positive] | None = None
    valid_pixel_sizes: tuple[Positive, Positive] | None = None
    credits: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are the `general` recipe. docs/recipes.md explains each key."""

    network: str = "unet"
    spectral: bool = False
    refine: bool = False
    from_scratch: bool = False
    encoder_weights: Path | None = None
    fine_tune: Path | None = None

    bands: tuple[str, ...] = ()
    units: Units | None = None
    pixel_size: Positive | None = None
    patch_size: Side | None = None
    # Batch normalisation cannot learn from one value, which is what global pooling leaves.
    batch_size: Annotated[int, Meta(ge=2, le=1024)] | None = None
    augmentation: Augmentation = "advanced"
    haze: Share = 0.0
    upright: Share = 0.0
    oversample: bool = False
    mangrove_patches: Settings | None = None

    # `steps` and `minutes` replace the length that `epochs` gives; the run is then cut into
    # `epochs` equal parts, for the learning curves, the plateau schedule and early stopping.
    epochs: Count = 20
    steps: Count | None = None
    minutes: Positive | None = None
    patience: Annotated[int, Meta(ge=0)] = 0

    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 1e-3
    final_learning_rate: NotNegative = 1e-6
    weight_decay: NotNegative = 1e-2
    momentum: PartShare = 0.9
    gradient_clip: NotNegative = 1.0
    schedule: Literal["cosine", "plateau", "polynomial"] = "cosine"
    warmup: PartShare = 0.05
    freeze: PartShare = 0.0
    freeze_statistics: bool = False
    dropout: PartShare = 0.0
    ema: PartShare = 0.0

    loss: Literal["bce", "dice-bce", "focal-dice", "tversky", "weighted-ce-dice"] = "dice-bce"
    dice_weight: Share = 0.5
    class_weights: Literal["balanced"] | tuple[Positive, ...] | None = None
    teacher: Path | None = None
    teacher_weight: Share = 0.5
    teacher_reach: Count | None = None
    match_area: bool = False

    validation: Literal["blocks", "kfold", "sites", "none"] = "blocks"
    folds: Annotated[int, Meta(ge=2, le=20)] = 5
    block_size: Positive | None = None
    refit: NotNegative = 0.3
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    round_weights: bool = False
    card: CardFields = CardFields()

    @property
    def patch(self) -> int:
        return self.patch_size or DEFAULT_PATCH_SIZE

    @property
    def batch(self) -> int:
        """By default, larger patches come in smaller batches, so that a step takes no longer."""
        return self.batch_size or min(max(DEFAULT_BATCH_PIXELS // self.patch**2, 2), 8)

    def check_classes(self, classes: Sequence[str]) -> None:
        if isinstance(self.class_weights, tuple) and len(self.class_weights) != len(classes):
            raise TidewoodError(
                "class_weights has {count} numbers; give one for each of {classes}.",
                count=len(self.class_weights),
                classes=", ".join(classes),
            )

    def settings(self) -> Settings:
        """For a model's card, which must not give away the folders of whoever trained it."""
        settings = msgspec.to_builtins(self, enc_hook=lambda path: path.name)
        return {key: value for key, value in settings.items() if key != "card"}


_PAPERS_SGD = {
    "optimizer": "sgd",
    "learning_rate": 0.01,
    "weight_decay": 1e-4,
    "gradient_clip": 0,
    "warmup": 0,
    "patch_size": 512,
    "augmentation": "advanced",
}
NAMED: dict[str, Settings] = {
    "general": {"steps": 1000, "ema": 0.99, "match_area": True},
    "fine-tune": {
        "steps": 600,
        "epochs": 5,
        "learning_rate": 1e-3,
        "loss": "bce",
        # Labels are drawn under clear skies, and the model must not forget cloudier ones.
        "haze": 0.3,
        "upright": 0.4,
        "oversample": True,
        "freeze_statistics": True,
        "match_area": True,
        "refit": 2.0,
    },
    "mangrove": {
        **_PAPERS_SGD,
        "network": "tahrnet",
        "batch_size": 4,
        "epochs": 100,
        "loss": "weighted-ce-dice",
    },
    "spartina": {
        "network": "segformer-b2",
        "patch_size": 224,
        "batch_size": 8,
        "augmentation": "basic",
        "epochs": 75,
        "patience": 20,
        "learning_rate": 1e-4,
        "weight_decay": 1e-4,
        "warmup": 0,
        "dropout": 0.2,
    },
    "species": {
        **_PAPERS_SGD,
        "network": "mhagfnet",
        "batch_size": 2,
        "epochs": 200,
        "loss": "bce",
        "schedule": "polynomial",
    },
}
_LENGTHS = {"epochs", "steps", "minutes"}
_CHOICES = (
    *("network", "units", "augmentation", "optimizer"),
    *("schedule", "loss", "class_weights", "validation"),
)
_PATHS = ("encoder_weights", "fine_tune", "teacher")


def load_recipe(name: str | Path | None = None, *overrides: Mapping[str, Any]) -> Recipe:
    """A named recipe or a TOML file, with `overrides` on top."""
    if name is None or str(name).lower() in NAMED:
        return build_recipe({"base": name}, *overrides)
    path = Path(name)
    if not path.is_file():
        raise TidewoodError(
            "There is no recipe called {name}; choose {names} or a .toml file.",
            name=name,
            names=", ".join(NAMED),
        )
    if not (settings := read_toml(path)):
        raise TidewoodError("{path} holds no settings; save the recipe again.", path=path)
    return build_recipe(relative_to(path.parent, settings), *overrides)


def build_recipe(*layers: Mapping[str, Any]) -> Recipe:
    """Each layer overrides those before it; `base` names the recipe beneath them all."""
    given = {key: value for layer in layers for key, value in layer.items()}
    base = str(given.get("base") or ("fine-tune" if given.get("fine_tune") else "general")).lower()
    if base not in NAMED:
        raise TidewoodError(
            "There is no recipe called {name} to build on; choose one of {names}.",
            name=base,
            names=", ".join(NAMED),
        )
    settings = dict(NAMED[base])
    for layer in layers:
        if _LENGTHS & layer.keys():
            settings.update(steps=None, minutes=None)
        if "mangrove_patches" in layer:  # They come augmented, and hold nothing out.
            settings.update(augmentation="none", haze=0, validation="none", match_area=False)
        settings.update(layer, card={**settings.get("card", {}), **_table(layer.get("card", {}))})
    settings.pop("base", None)
    if base == "fine-tune" and not settings.get("fine_tune"):
        raise TidewoodError(
            "The fine-tune recipe needs a model to start from; give one as --fine-tune, or choose "
            "another recipe."
        )
    for key in _CHOICES:
        if isinstance(settings.get(key), str):
            settings[key] = settings[key].strip().lower()
    return convert(settings, Recipe)


def relative_to(folder: Path, settings: Settings) -> Settings:
    """Paths in a file start from that file's folder."""

    def located(table: Settings, keys: tuple[str, ...]) -> Settings:
        paths = {key: table[key] for key in keys if isinstance(table.get(key), str)}
        return table | {
            key: folder / path for key, path in paths.items() if path.lower() not in SHIPPED
        }

    if "mangrove_patches" in settings:
        patches = located(_table(settings["mangrove_patches"]), ("chips", "negatives", "villages"))
        settings = settings | {"mangrove_patches": patches}
    return located(settings, _PATHS)


def read_toml(path: Path) -> Settings:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise TidewoodError(
            "{path} is not valid TOML in UTF-8 ({reason}); correct it, and put Windows paths in "
            "single quotes.",
            path=path,
            reason=error,
        ) from error


def parse_settings(texts: Iterable[str]) -> Settings:
    """Each is KEY=VALUE as in TOML, except that a word needs no quotes."""
    settings: Settings = {}
    for text in texts:
        for key, value in _parse_setting(text).items():
            both_tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if both_tables else value
    return settings


def _parse_setting(text: str) -> Settings:
    key, _, value = text.partition("=")
    for line in (text, f"{key}='{value.strip()}'"):
        try:
            return tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
    raise TidewoodError("{text} is not a setting; write it as KEY=VALUE.", text=text)


def convert(settings: Mapping[str, Any], kind: type[T]) -> T:
    """Check `settings` against the types of a struct or dataclass, and build it."""
    known = list(kind.__annotations__)
    for key in settings.keys() - known:
        raise TidewoodError(
            "There is no setting called {key}; the nearest is {nearest}.",
            key=key,
            nearest=difflib.get_close_matches(key.lower(), known, 1, 0)[0],
        )
    try:
        return msgspec.convert(settings, kind, strict=False, dec_hook=lambda _, path: Path(path))
    except msgspec.ValidationError as error:
        raise TidewoodError(
            "A setting is not valid ({reason}); the manual's Recipes page lists the values.",
            reason=str(error).replace("`", "").replace("$.", ""),
        ) from error


def _table(value: object) -> Settings:
    if not isinstance(value, dict):
        raise TidewoodError("{value} stands where a [table] of settings belongs.", value=value)
    return value
