"""Tell the pixels that resemble some plot from those where the model can only extrapolate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# More plots than this add time to every pixel, and little else.
MOST_REFERENCES = 256
# In standard deviations; for plots that all look the same.
LEAST_REACH = 0.01


@dataclass(frozen=True)
class Coverage:
    mean: np.ndarray
    scale: np.ndarray
    # The plots' standardised features.
    references: np.ndarray
    # How far from the nearest of them a pixel may lie.
    reach: float

    @classmethod
    def of(cls, features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> "Coverage":
        """The reach is the upper fence of the distances from each plot to its nearest other one."""
        distinct = np.unique((features - mean) / scale, axis=0)
        references = distinct[:: -(-len(distinct) // MOST_REFERENCES)]
        distances = np.linalg.norm(references[:, None] - references, axis=2)
        nearest = np.sort(distances, axis=1)[:, min(1, len(references) - 1)]
        lower, upper = np.percentile(nearest, [25, 75])
        # With few features, those distances are so skewed that the fence alone is too tight.
        reach = max(upper + 1.5 * (upper - lower), np.percentile(nearest, 95), LEAST_REACH)
        return cls(mean, scale, references, float(reach))

    @classmethod
    def from_card(cls, entry: Mapping[str, Any]) -> "Coverage":
        arrays = {name: np.array(value, np.float32) for name, value in entry.items()}
        return cls(arrays["mean"], arrays["scale"], arrays["references"], entry["reach"])

    def to_card(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def dissimilarity(self, features: np.ndarray) -> np.ndarray:
        """The distance to the nearest plot, in reaches, from (feature, row, column)."""
        terms = np.empty((len(features) + 1, features[0].size), np.float32)
        centred = terms[:-1]
        np.subtract(features.reshape(centred.shape), self.mean[:, None], out=centred)
        # With a last term of 1, one product gives |plot|^2 - 2 plot . pixel.
        terms[-1] = 1
        lengths = (self.references**2).sum(axis=1)
        plots = np.column_stack([-2 * self.references / self.scale, lengths])
        squares = (plots @ terms).min(axis=0)
        squares += self.scale**-2 @ np.square(centred, out=centred)
        return np.sqrt(squares.clip(0)).reshape(features.shape[1:]) / self.reach
