"""Dark-object subtraction (Chavez 1988): haze is what lifts the darkest ground above 1%."""

from collections.abc import Sequence

import numpy as np

from tidewood.imagery.names import WAVELENGTHS

DARKEST_PERCENT = 0.1
DARK_OBJECT_REFLECTANCE = 0.01


def haze(bands: Sequence[str], sample: np.ndarray) -> np.ndarray:
    """The reflectance to take off each band, given a (band, n) sample of the scene."""
    found = np.zeros(len(bands), np.float32)
    light = [bands.index(band) for band in WAVELENGTHS if band in bands]
    if not light or not sample.size:
        return found
    darkest = np.percentile(sample[light], DARKEST_PERCENT, axis=1)
    lifted = np.maximum(darkest - DARK_OBJECT_REFLECTANCE, 0)
    # A scene without deep water has nothing dark in the infrared. Haze falls at least as fast as
    # the wavelength grows, so each band sets a ceiling on the longer ones.
    wavelengths = np.array([WAVELENGTHS[bands[position]] for position in light])
    found[light] = np.minimum.accumulate(lifted * wavelengths) / wavelengths
    return found
