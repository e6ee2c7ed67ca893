"""How long a run lasts, and its learning rate along the way."""

import math
from dataclasses import dataclass

from tidewood.training.recipe import Recipe

POLYNOMIAL_POWER = 0.9
PLATEAU_EPOCHS = 5
PLATEAU_FACTOR = 0.5
THAWED_FACTOR = 0.1


@dataclass(frozen=True)
class Length:
    """A run ends at whichever of the two it reaches first."""

    steps: float = math.inf
    seconds: float = math.inf

    def progress(self, steps: int, seconds: float) -> float:
        return min(max(steps / self.steps, seconds / self.seconds), 1.0)


def learning_rate(recipe: Recipe, progress: float, plateaus: int = 0) -> float:
    """At `progress` from 0 to 1, after the score has stalled `plateaus` times."""
    if progress < recipe.warmup:
        return recipe.learning_rate * progress / recipe.warmup
    along = (progress - recipe.warmup) / (1 - recipe.warmup)
    remaining = {
        "cosine": (1 + math.cos(math.pi * along)) / 2,
        "polynomial": (1 - along) ** POLYNOMIAL_POWER,
        "plateau": PLATEAU_FACTOR**plateaus,
    }[recipe.schedule]
    peak = recipe.learning_rate * (THAWED_FACTOR if 0 < recipe.freeze <= progress else 1)
    floor = min(recipe.final_learning_rate, peak)
    return floor + (peak - floor) * remaining
