"""Class maps from shares: the dominant species, and the community, such as "KO > AC"."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from tidewood.rasters import NOT_OBSERVED, MapClass, legend
from tidewood.species.measures import PURE_SHARE

OTHER_MIXTURE = "other mixture"
OTHER_MIXTURE_COLOUR = "#8c8c8c"
# The parts of a mixture's colour: its first species, its second, and white.
BLEND = (0.5, 0.25, 0.25)


class Communities:
    """A model's classes. Their values are the same on every map that it makes."""

    def __init__(self, species: Sequence[str], mean_shares: Sequence[float]) -> None:
        count = len(species)
        taken = "other" in map(str.casefold, species)
        self.species = legend(["outside the extent" if taken else "other", *species])
        self.classes = list(self.species)
        # A byte cannot number every pair of many species, so the rarest share one class.
        paired = max(n for n in range(count + 1) if count + n * (n - 1) + 1 < NOT_OBSERVED)
        commonest = np.sort(np.argsort(mean_shares)[::-1][:paired])
        pairs = list(permutations(commonest, 2))
        self._values = np.full((count, count), count + len(pairs) + 1, np.uint8)
        for first, second in pairs:
            self._values[first, second] = len(self.classes)
            self.classes.append(self._mixture(self.species[first + 1], self.species[second + 1]))
        if paired < count:
            self.classes.append(MapClass(len(self.classes), OTHER_MIXTURE, OTHER_MIXTURE_COLOUR))

    def classify(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dominant species and the community, from (species, row, column)."""
        first, largest = _largest(shares)
        others = np.arange(len(shares), dtype=np.uint8)[:, None, None] != first
        # Less 1, so that the first species stays last even where all the others are 0.
        second, _ = _largest(shares - ~others)
        dominant = first + np.uint8(1)
        mixture = self._values.take(first * np.intp(len(shares)) + second)
        return dominant, np.where(largest > PURE_SHARE, dominant, mixture)

    def _mixture(self, first: MapClass, second: MapClass) -> MapClass:
        colours = [list(bytes.fromhex(c[1:])) for c in (first.colour, second.colour, "#ffffff")]
        colour = np.dot(BLEND, colours).astype(np.uint8).tobytes().hex()
        return MapClass(len(self.classes), f"{first.name} > {second.name}", f"#{colour}")


def _largest(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plane by plane, since argmax across the first axis is many times slower."""
    index, largest = np.zeros(planes.shape[1:], np.uint8), planes[0]
    for place, plane in enumerate(planes[1:], start=1):
        index = np.maximum(index, (plane > largest).view(np.uint8) * np.uint8(place))
        largest = np.maximum(largest, plane)
    return index, largest
