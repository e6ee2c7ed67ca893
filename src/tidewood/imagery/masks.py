"""Which pixels a quality band calls observed. Each rule takes (band, row, column) as stored."""

import functools
import operator
from collections.abc import Callable

import numpy as np

Rule = Callable[[np.ndarray], np.ndarray]

# Wet mud often lands in the dark (2), water (6) and unclassified (7) classes, so they stay.
SCL_OBSERVED = (2, 4, 5, 6, 7, 11)
# EO Browser and Copernicus Browser deliver the classes as a picture in these colours.
SCL_COLOURS = (
    *((0, 0, 0), (255, 0, 0), (47, 47, 47), (100, 50, 0), (0, 160, 0), (255, 230, 90)),
    *((0, 0, 255), (128, 128, 128), (192, 192, 192), (255, 255, 255), (100, 200, 255)),
    (255, 150, 255),
)


def _scene_classes(stored: np.ndarray) -> np.ndarray:
    if len(stored) == 1:
        classes = _flags(stored)
        return functools.reduce(operator.or_, (classes == value for value in SCL_OBSERVED))
    full = np.iinfo(stored.dtype).max if stored.dtype.kind in "iu" else 1
    red, green, blue = (stored * np.float32(255 / full) + np.float32(0.5)).astype(np.uint8)
    hidden = np.zeros(red.shape, bool)
    for value, colour in enumerate(SCL_COLOURS):
        if value not in SCL_OBSERVED:
            hidden |= (red == colour[0]) & (green == colour[1]) & (blue == colour[2])
    return ~hidden


def _flags(stored: np.ndarray) -> np.ndarray:
    if stored.dtype.kind != "f":
        return stored[0]
    # Earth Engine exports every band in one type, and its usual script divides them all by 10000.
    values = np.fmax(stored[0], 0)  # NaN becomes 0
    if values.max() < 0.5:
        values *= 10000
    return np.rint(values, out=values).astype(np.uint16)


def _clear_of(*bits: int) -> Rule:
    return lambda stored: _flags(stored) & np.uint16(sum(1 << bit for bit in bits)) == 0


def _collection1_clear(stored: np.ndarray) -> np.ndarray:
    sure_shadow = _flags(stored) >> 7 & 3 == 3
    return _clear_of(0, 4)(stored) & ~sure_shadow


DATA_MASK = "data_mask"
# These mark every kind of cloud, and its shadow.
CLASSIFIERS = ("scl", "qa_pixel", "bqa", "fmask")
RULES: dict[str, Rule] = {
    DATA_MASK: lambda stored: stored[0] > 0,
    "cloud_mask": lambda stored: ~(stored[0] > 0),
    "scl": _scene_classes,
    "qa_pixel": _clear_of(0, 1, 2, 3, 4),  # fill, dilated cloud, cirrus, cloud, shadow
    "bqa": _collection1_clear,
    "qa60": _clear_of(10, 11),  # opaque cloud, cirrus
    "fmask": _clear_of(1, 2, 3),  # cloud, next to cloud, shadow
}
