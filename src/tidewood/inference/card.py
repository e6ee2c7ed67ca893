"""The card in a model's ONNX metadata: what the model takes, gives and is known to do."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tidewood import feedback
from tidewood.errors import TidewoodError

FORMAT_VERSION = 1
CARD_KEY = "tidewood_card"

Units = Literal["reflectance", "byte", "stored"]


def range_text(low: float, high: float, style: str = "+.1%") -> str:
    return f"{low:{style}}" if low == high else f"{low:{style}} ... {high:{style}}"


@dataclass(frozen=True)
class ModelCard:
    """Every model maps `bands` (batch, band, row, column) to `probabilities` (batch, class, ...).

    The input is float32 in `units`; all normalisation is inside the graph.
    """

    name: str
    bands: list[str]
    units: Units
    classes: list[str]
    # A segmentation's first class is the background; a distribution's classes are all species.
    kind: Literal["segmentation", "distribution"] = "segmentation"
    # Ground metres. Imagery within `trained_pixel_sizes` is mapped as it is, imagery within
    # `valid_pixel_sizes` is resampled towards them, and the rest is refused.
    trained_pixel_sizes: list[float] = field(default_factory=list)
    valid_pixel_sizes: list[float] = field(default_factory=list)
    tile_size: int = 512
    overlap: int = 32
    # What rebuilds the torch network for fine-tuning: its name, options and normalisation.
    network: dict[str, Any] = field(default_factory=dict)
    # Of the training pixels; they tell familiar imagery from unusual or impossible imagery.
    statistics: dict[str, Any] = field(default_factory=dict)
    # Activation ranges for int8, and the accuracy that int8 was measured to lose.
    quantisation: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    credits: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def warn_of_biased_areas(self) -> None:
        for name, (low, high) in self.scores.get("biased_areas", {}).items():
            feedback.warn(
                "On ground held out of training, this model's area of {name} was off by {bias}; "
                "check its maps with Assess accuracy and area before you report their hectares.",
                name=name,
                bias=range_text(low, high, "+.0%"),
            )

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str, path: object) -> "ModelCard":
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise TidewoodError(
                    "{path} was made by a newer Tidewood; update the plugin to use it.", path=path
                )
            return cls(**fields)
        except (ValueError, TypeError, KeyError) as error:
            raise TidewoodError(
                "The card in {path} is damaged; copy the model again or retrain it.", path=path
            ) from error
